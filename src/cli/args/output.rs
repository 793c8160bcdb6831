//! `-o`: the formats for programs, which every report has, and those that a command adds to them.

use std::ffi::OsStr;
use std::marker::PhantomData;

use clap::builder::{
    EnumValueParser, PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser, ValueParser,
    ValueParserFactory,
};
use clap::{Arg, Command, ValueEnum};

use crate::terminal::Format;

const JSON: &str = "json";
const YAML: &str = "yaml";
const JSON_PATH: &str = "jsonpath";

/// The `-o` of a command that has formats of its own. The others take a [`Format`].
#[derive(Clone, PartialEq)]
pub enum Output<Own> {
    Document(Format),
    Own(Own),
}

impl<Own> Output<Own> {
    pub fn document(&self) -> Option<&Format> {
        match self {
            Self::Document(format) => Some(format),
            Self::Own(_) => None,
        }
    }
}

impl<Own: ValueEnum + Send + Sync + 'static> ValueParserFactory for Output<Own> {
    type Parser = OutputParser<Own>;

    fn value_parser() -> Self::Parser {
        OutputParser(PhantomData)
    }
}

#[derive(Clone, ValueEnum)]
enum NoneOfItsOwn {}

impl ValueParserFactory for Format {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        Output::<NoneOfItsOwn>::value_parser().map(|Output::Document(format)| format).into()
    }
}

#[derive(Clone)]
pub struct OutputParser<Own>(PhantomData<Own>);

impl<Own: ValueEnum> OutputParser<Own> {
    fn names() -> impl Iterator<Item = PossibleValue> {
        let own = Own::value_variants().iter().filter_map(Own::to_possible_value);
        [JSON, YAML, JSON_PATH].map(PossibleValue::new).into_iter().chain(own.collect::<Vec<_>>())
    }
}

impl<Own: ValueEnum + Send + Sync + 'static> TypedValueParser for OutputParser<Own> {
    type Value = Output<Own>;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<Self::Value, clap::Error> {
        if value.to_string_lossy().split('=').next() == Some(JSON_PATH) {
            return StringValueParser::new()
                .try_map(|text| json_path(&text))
                .parse_ref(command, arg, value)
                .map(Output::Document);
        }
        // This parser makes the error for an unknown name, with the list of all names.
        let name = PossibleValuesParser::new(Self::names()).parse_ref(command, arg, value)?;
        match name.as_str() {
            JSON => Ok(Output::Document(Format::Json)),
            YAML => Ok(Output::Document(Format::Yaml)),
            _ => EnumValueParser::new().parse_ref(command, arg, value).map(Output::Own),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Self::names()))
    }
}

fn json_path(text: &str) -> Result<Format, String> {
    let template = text.split_once('=').map_or("", |(_, template)| template);
    template.parse().map(Format::JsonPath)
}
