//! A query string and a form body into the tree. `A.1.B=x` becomes `{A: {1: {B: x}}}`, so an index is only a name, and
//! a huge one costs nothing.

use std::borrow::Cow;

use percent_encoding::percent_decode;

use super::{MAX_DEPTH, MAX_VALUES, Value, malformed};
use crate::Error;

pub(crate) fn parse<'a>(query: &'a [u8], body: &'a [u8]) -> Result<Value<'a>, Error> {
    let mut pairs = Vec::new();
    let mut values = 0;
    for pair in
        [query, body].into_iter().flat_map(|text| text.split(|byte| *byte == b'&')).filter(|pair| !pair.is_empty())
    {
        let mut halves = pair.splitn(2, |byte| *byte == b'=');
        let key = decode(halves.next().unwrap_or_default())?;
        let depth = key.split('.').count();
        values += depth;
        if depth > MAX_DEPTH || values > MAX_VALUES {
            return Err(malformed(format!(
                "The request has over {MAX_VALUES} values, or is nested over {MAX_DEPTH} deep."
            )));
        }
        pairs.push((key, decode(halves.next().unwrap_or_default())?));
    }
    // In this order, the place for each pair is always under the last member made so far.
    pairs.sort_by(|(a, _), (b, _)| a.split('.').cmp(b.split('.')));
    let mut root = Value::Map(Vec::new());
    for (key, text) in pairs {
        *key.split('.').fold(&mut root, last_member) = Value::Text(text);
    }
    Ok(root)
}

fn last_member<'v, 'a>(parent: &'v mut Value<'a>, name: &str) -> &'v mut Value<'a> {
    if !matches!(parent, Value::Map(_)) {
        *parent = Value::Map(Vec::new());
    }
    let Value::Map(members) = parent else { unreachable!("it was just made a map") };
    if members.last().is_none_or(|(last, _)| last != name) {
        members.push((name.to_owned().into(), Value::Null));
    }
    &mut members.last_mut().expect("there is one by now").1
}

/// Text that is not UTF-8 is refused. Replacing it would change a message.
fn decode(raw: &[u8]) -> Result<Cow<'_, str>, Error> {
    let decoded = if raw.contains(&b'+') {
        let spaced: Vec<u8> = raw.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
        percent_decode(&spaced).decode_utf8().map(|text| text.into_owned().into())
    } else {
        percent_decode(raw).decode_utf8()
    };
    decoded.map_err(|_| malformed("A parameter is not valid UTF-8."))
}
