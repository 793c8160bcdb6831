//! JSON that is kept compressed, so that a fleet fits in memory.

use std::rc::Rc;

#[derive(Debug)]
pub(super) struct Packed {
    bytes: Box<[u8]>,
    /// The text that it was compressed against.
    dictionary: Option<Rc<str>>,
}

impl Packed {
    /// An operator's object holds its spec three or four times over, and has much in common with others of its kind.
    /// What `json` shares with `dictionary` is not stored again.
    pub fn new(json: &str, dictionary: Option<&Rc<str>>) -> Self {
        let bytes = lz4_flex::block::compress_prepend_size_with_dict(json.as_bytes(), bytes_of(dictionary));
        Self { bytes: bytes.as_slice().into(), dictionary: dictionary.cloned() }
    }

    pub fn json(&self) -> String {
        let dictionary = bytes_of(self.dictionary.as_ref());
        let bytes = lz4_flex::block::decompress_size_prepended_with_dict(&self.bytes, dictionary);
        bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).expect("it was packed from text")
    }
}

fn bytes_of(dictionary: Option<&Rc<str>>) -> &[u8] {
    dictionary.map_or(&[], |text| text.as_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// With the most repeats, the texts are longer than the compressor's window.
        #[test]
        fn a_text_comes_back_whatever_its_model(
            shared in "[a-dé]{0,300}",
            own in ".{0,40}",
            repeats in prop::array::uniform2(prop::sample::select(&[0, 1, 3, 600][..])),
        ) {
            let json = format!("{own}{}{own}", shared.repeat(repeats[0]));
            let model = Rc::from(shared.repeat(repeats[1]));
            prop_assert_eq!(&Packed::new(&json, Some(&model)).json(), &json);
            prop_assert_eq!(Packed::new(&json, None).json(), json);
        }
    }
}
