//! Text that is embedded in a value: a config file in a ConfigMap, perhaps in base64, perhaps gzipped.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::read::MultiGzDecoder;
use serde_json::Value;

use super::difference::Difference;

/// An object holds about 1 MiB, and no real config unzips from that to more than this.
const MAX_TEXT_BYTES: u64 = 32 << 20;
/// How gzip's magic number starts in base64.
const GZIP_IN_BASE64: &str = "H4sI";

/// A difference in an object of `kind`, with its values decoded from base64 and gzip if both of them then are text.
pub fn decoded(kind: &str, difference: &Difference) -> Difference {
    let Difference { path, old, new } = difference;
    let is_base64 = matches!((kind, path.keys().next()), ("Secret", Some("data")) | ("ConfigMap", Some("binaryData")));
    match (decode(old, is_base64), decode(new, is_base64)) {
        (Some(old), Some(new)) if old != new => Difference { path: path.clone(), old, new },
        _ => difference.clone(),
    }
}

/// Returns `None` if the value is encoded but does not hold text.
fn decode(value: &Value, is_base64: bool) -> Option<Value> {
    match value.as_str() {
        Some(stored) if is_base64 || stored.starts_with(GZIP_IN_BASE64) => {
            String::from_utf8(content(stored)?).ok().map(Value::from)
        }
        _ => Some(value.clone()),
    }
}

/// The bytes that `base64` encodes. Gzip is unzipped, because its header changes from one run to the next.
pub(super) fn content(base64: &str) -> Option<Vec<u8>> {
    // The API server allows line breaks.
    let bytes = BASE64_STANDARD.decode(base64.replace(['\r', '\n'], "")).ok()?;
    if !base64.starts_with(GZIP_IN_BASE64) {
        return Some(bytes);
    }
    let mut unzipped = Vec::new();
    let mut reader = MultiGzDecoder::new(&bytes[..]).take(MAX_TEXT_BYTES);
    let is_whole = reader.read_to_end(&mut unzipped).is_ok() && reader.limit() > 0;
    Some(if is_whole { unzipped } else { bytes })
}
