//! JSON that keeps its keys in order and refuses a repeated key. `serde_json::Value` sorts keys, and would drop the
//! first of two `StringEquals` blocks without a word.

use std::borrow::Cow;
use std::collections::HashSet;
use std::{fmt, slice};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::error::{PolicyError, check_limit, malformed};

/// Leaves room for indentation around the largest policy.
const MAX_INPUT_BYTES: usize = 64 * 1024;
/// The deepest part of a policy, a condition's list of values, is at level 6.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Json {
    Bool(bool),
    Number(serde_json::Number),
    Text(String),
    List(Vec<Json>),
    #[serde(serialize_with = "serialize_fields")]
    Object(Vec<(String, Json)>),
}

fn serialize_fields<S: Serializer>(fields: &[(String, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        check_limit("bytes of input", text.len(), MAX_INPUT_BYTES)?;
        let mut input = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let json = Reader { depth: 0 }.deserialize(&mut input).and_then(|json| input.end().map(|()| json));
        json.map_err(|error| malformed(format!("invalid JSON: {error}")))
    }

    pub fn object<const N: usize>(fields: [(&str, Json); N]) -> Self {
        Self::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// One text stands alone, and several make a list.
    pub fn one_or_list(texts: impl Iterator<Item = String>) -> Self {
        match <[Self; 1]>::try_from(texts.map(Self::Text).collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(several) => Self::List(several),
        }
    }

    pub fn compact(&self) -> String {
        serde_json::to_string(self).expect("keys are strings")
    }

    /// Wherever a policy takes a list, it also takes one item alone.
    pub fn items(&self) -> &[Json] {
        match self {
            Self::List(items) => items,
            only => slice::from_ref(only),
        }
    }

    pub fn items_mut(&mut self) -> &mut [Json] {
        match self {
            Self::List(items) => items,
            only => slice::from_mut(only),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Json> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Json> {
        let Self::Object(fields) = self else { return None };
        fields.iter_mut().find(|field| field.0 == name).map(|field| &mut field.1)
    }

    pub fn fields(&self, what: &str) -> Result<&[(String, Json)], PolicyError> {
        match self {
            Self::Object(fields) => Ok(fields),
            _ => Err(malformed(format!("{what} must be an object"))),
        }
    }

    /// Checks that this is an object with none but the `known` fields.
    pub fn check_fields(&self, what: &str, known: &[&str]) -> Result<(), PolicyError> {
        match self.fields(what)?.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => Err(malformed(format!("{what} has no element {name:?}, only {}", known.join(", ")))),
            None => Ok(()),
        }
    }

    /// Quotes around numbers and booleans are optional in a policy.
    pub fn text(&self, what: &str) -> Result<Cow<'_, str>, PolicyError> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Bool(_) | Self::Number(_) => Ok(self.compact().into()),
            Self::List(_) | Self::Object(_) => Err(malformed(format!("{what} must be a string"))),
        }
    }

    /// Parses each item's text.
    pub fn parse_each<T>(
        &self,
        what: &str,
        parse: impl Fn(&str) -> Result<T, PolicyError>,
    ) -> Result<Vec<T>, PolicyError> {
        self.items().iter().map(|item| parse(&item.text(what)?)).collect()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

#[derive(Clone, Copy)]
struct Reader {
    depth: usize,
}

impl Reader {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format!("nested more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Json;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string, number, boolean, list or object")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Json, E> {
        serde_json::Number::from_f64(value).map(Json::Number).ok_or_else(|| E::custom("number out of range"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Json, A::Error> {
        let (inner, mut items) = (self.deeper()?, Vec::new());
        while let Some(item) = input.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Json, A::Error> {
        let (inner, mut fields, mut seen) = (self.deeper()?, Vec::new(), HashSet::new());
        while let Some(name) = input.next_key::<String>()? {
            if !seen.insert(name.clone()) {
                return Err(de::Error::custom(format!("the key {name:?} is repeated")));
            }
            fields.push((name, input.next_value_seed(inner)?));
        }
        Ok(Json::Object(fields))
    }
}
