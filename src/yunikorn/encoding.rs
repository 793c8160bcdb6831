//! How a queue config is stored: what each release reads, and what can be recovered when it reads nothing.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use flate2::{Compression, GzBuilder};

use super::version::Version;

/// The most that one scheduler's values may decompress to, together.
pub const MAX_TEXT: usize = 64 << 20;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const SMALLEST_GZIP_MEMBER: usize = 20;
const MAX_WRAPPINGS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Encoding {
    /// Text under data, which every release reads
    Plain,
    /// gzip under binaryData, for 1.5.0 and later
    Gzip,
    /// base64 of gzip under binaryData, for 1.4.0 alone
    Double,
}

impl Encoding {
    /// How this release wants a compressed config, if it reads one at all.
    pub fn compressed_for(version: Version) -> Option<Self> {
        if version < Version::V1_4 {
            None
        } else if version < Version::V1_5 {
            Some(Self::Double)
        } else {
            Some(Self::Gzip)
        }
    }

    pub fn is_read_by(self, version: Version) -> bool {
        self == Self::Plain || Some(self) == Self::compressed_for(version)
    }

    pub fn readers(self) -> &'static str {
        match self {
            Self::Plain => "every release",
            Self::Gzip => "1.5.0 and later",
            Self::Double => "1.4.0 alone",
        }
    }

    /// The value to store. The gzip header holds no time, name or system, so equal texts give equal bytes.
    pub fn encode(self, text: &[u8]) -> Vec<u8> {
        match self {
            Self::Plain => text.to_vec(),
            Self::Gzip => {
                let mut encoder = GzBuilder::new().write(Vec::new(), Compression::best());
                encoder.write_all(text).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
            }
            Self::Double => go_base64(DecodePaddingMode::RequireCanonical).encode(Self::Gzip.encode(text)).into_bytes(),
        }
    }
}

/// Why a value gives no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("it is empty")]
    Empty,
    #[error("it is not padded base64 without spaces")]
    NotBase64,
    #[error("it is not gzip")]
    NotGzip,
    #[error("the compressed data is cut short")]
    Truncated,
    #[error("the compressed data is damaged")]
    Corrupt,
    #[error("the gzip stream is followed by {0} more byte(s)")]
    Trailing(usize),
    #[error("it decompresses to more than the limit of {} MiB", MAX_TEXT >> 20)]
    TooLarge,
}

/// Decompresses a `.gz` value as the shim does, after it has removed the second base64 that 1.4.0 wants.
pub fn gunzip(value: &[u8], limit: usize) -> Result<Vec<u8>, Damage> {
    match gzip_members(value, limit)? {
        (text, []) => Ok(text),
        (_, rest) => Err(Damage::Trailing(rest.len())),
    }
}

/// Decodes as Go's `base64.StdEncoding` does, which skips line breaks and nothing else.
pub fn unbase64(value: &[u8]) -> Result<Vec<u8>, Damage> {
    let joined: Vec<u8> = value.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
    go_base64(DecodePaddingMode::RequireCanonical).decode(joined).map_err(|_| Damage::NotBase64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Wrapping {
    Base64,
    Gzip,
    Zlib,
}

/// Takes off every wrapping that a script may have put around a text, listing them outermost first.
/// Compressed data counts only if its own checksum proves it whole.
pub fn recover<'v>(value: &'v [u8], limit: usize, wrappings: &mut Vec<Wrapping>) -> Result<Cow<'v, [u8]>, Damage> {
    let mut bytes = Cow::Borrowed(value);
    while wrappings.len() < MAX_WRAPPINGS {
        let inner = if bytes.starts_with(&GZIP_MAGIC) {
            wrappings.push(Wrapping::Gzip);
            match gzip_members(&bytes, limit)? {
                (text, rest) if is_padding(rest) => text,
                (_, rest) => return Err(Damage::Trailing(rest.len())),
            }
        } else if is_zlib(&bytes) {
            wrappings.push(Wrapping::Zlib);
            let mut text = Vec::new();
            inflate(ZlibDecoder::new(&*bytes), &mut text, limit)?;
            text
        } else if let Some(inner) = hidden_by_base64(&bytes) {
            wrappings.push(Wrapping::Base64);
            inner
        } else {
            break;
        };
        bytes = Cow::Owned(inner);
    }
    if bytes.is_empty() { Err(Damage::Empty) } else { Ok(bytes) }
}

/// Decodes whole members for as long as there are any, and returns what follows them.
fn gzip_members(mut rest: &[u8], limit: usize) -> Result<(Vec<u8>, &[u8]), Damage> {
    if !rest.starts_with(&GZIP_MAGIC) {
        return Err(if rest.is_empty() { Damage::Empty } else { Damage::NotGzip });
    }
    let mut text = Vec::new();
    while rest.first() == GZIP_MAGIC.first() {
        inflate(GzDecoder::new(&mut rest), &mut text, limit)?;
    }
    Ok((text, rest))
}

fn inflate(decoder: impl Read, text: &mut Vec<u8>, limit: usize) -> Result<(), Damage> {
    let room = limit.saturating_sub(text.len()) as u64;
    match decoder.take(room + 1).read_to_end(text) {
        Ok(_) if text.len() > limit => Err(Damage::TooLarge),
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Damage::Truncated),
        Err(_) => Err(Damage::Corrupt),
    }
}

/// Whether the bytes after a gzip stream are too few or too blank to be more of the config.
fn is_padding(rest: &[u8]) -> bool {
    rest.len() < SMALLEST_GZIP_MEMBER || rest.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace())
}

fn is_zlib(bytes: &[u8]) -> bool {
    matches!(bytes, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..])
}

fn looks_like_base64(bytes: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || byte.is_ascii_whitespace() || b"+/=".contains(byte);
    !bytes.is_empty() && bytes.iter().all(is_allowed)
}

/// Decodes base64 if the result looks like compressed data, a config or more base64. A plain word is valid base64 too.
fn hidden_by_base64(bytes: &[u8]) -> Option<Vec<u8>> {
    if !looks_like_base64(bytes) {
        return None;
    }
    let joined: Vec<u8> = bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    // Base64 that was cut short can have one character left over, which stands for no byte.
    let whole = &joined[..joined.len() - usize::from(joined.len() % 4 == 1)];
    let inner = go_base64(DecodePaddingMode::Indifferent).decode(whole).ok()?;
    let is_compressed = inner.starts_with(&GZIP_MAGIC) || is_zlib(&inner);
    // Uncompressed text has no checksum, so only complete padding shows that it is whole.
    let is_whole_text = joined.len().is_multiple_of(4) && (looks_like_config(&inner) || looks_like_base64(&inner));
    (is_compressed || is_whole_text).then_some(inner)
}

pub fn looks_like_config(text: &[u8]) -> bool {
    memchr::memmem::find(text, b"partitions").is_some()
}

fn go_base64(padding: DecodePaddingMode) -> GeneralPurpose {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true).with_decode_padding_mode(padding);
    GeneralPurpose::new(&STANDARD, config)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &[u8] = b"partitions:\n- name: default\n  queues: []\n";

    fn recovered(value: &[u8]) -> Result<Vec<u8>, Damage> {
        recover(value, MAX_TEXT, &mut Vec::new()).map(Cow::into_owned)
    }

    fn config_text() -> impl Strategy<Value = Vec<u8>> {
        any::<Vec<u8>>().prop_map(|tail| [b"partitions:", &tail[..]].concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2287), ..ProptestConfig::default() })]

        #[test]
        fn the_shim_reads_back_what_was_encoded_for_it(text: Vec<u8>) {
            prop_assert_eq!(&gunzip(&Encoding::Gzip.encode(&text), MAX_TEXT)?, &text);
            prop_assert_eq!(&gunzip(&unbase64(&Encoding::Double.encode(&text))?, MAX_TEXT)?, &text);
        }

        #[test]
        fn any_stack_of_encodings_is_recovered(
            text in config_text(),
            stack in prop::collection::vec(prop::sample::select(&[Encoding::Plain, Encoding::Gzip, Encoding::Double]), 0..4),
        ) {
            let value = stack.iter().fold(text.clone(), |value, encoding| encoding.encode(&value));
            prop_assert_eq!(recovered(&value)?, text);
        }

        #[test]
        fn wrapped_lines_are_skipped(text in config_text(), width in 1..80_usize) {
            let wrapped = Encoding::Double.encode(&text).chunks(width).collect::<Vec<_>>().join(&b"\r\n"[..]);
            prop_assert_eq!(gunzip(&unbase64(&wrapped)?, MAX_TEXT)?, text);
        }

        #[test]
        fn a_cut_stream_is_never_recovered(text in config_text(), cut: prop::sample::Index) {
            let value = Encoding::Gzip.encode(&text);
            prop_assert!(recovered(&value[..2 + cut.index(value.len() - 2)]).is_err());
        }
    }

    #[test]
    fn the_header_is_the_same_everywhere() {
        assert_eq!(Encoding::Gzip.encode(TEXT)[..10], [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 2, 255]);
    }

    #[test]
    fn members_are_joined_but_a_cut_second_member_spoils_all() {
        let value = [Encoding::Gzip.encode(&TEXT[..9]), Encoding::Gzip.encode(&TEXT[9..])].concat();
        assert_eq!(gunzip(&value, MAX_TEXT).unwrap(), TEXT);
        assert_eq!(recovered(&value[..value.len() - 12]), Err(Damage::Truncated));
    }

    #[test]
    fn a_final_newline_drops_the_value_but_loses_nothing() {
        let value = [&Encoding::Gzip.encode(TEXT)[..], b"\n"].concat();
        assert_eq!(gunzip(&value, MAX_TEXT), Err(Damage::Trailing(1)));
        assert_eq!(recovered(&value).unwrap(), TEXT);
        assert_eq!(recovered(&[&value, TEXT].concat()), Err(Damage::Trailing(TEXT.len() + 1)));
    }

    #[test]
    fn a_wrong_crc_is_not_recovered() {
        let mut value = Encoding::Gzip.encode(TEXT);
        let crc = value.len() - 8;
        value[crc] ^= 1;
        assert_eq!(recovered(&value), Err(Damage::Corrupt));
    }

    #[test]
    fn the_limit_is_exact() {
        let value = Encoding::Gzip.encode(TEXT);
        assert!(gunzip(&value, TEXT.len()).is_ok());
        assert_eq!(gunzip(&value, TEXT.len() - 1), Err(Damage::TooLarge));
    }
}
