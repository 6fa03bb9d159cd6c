//! A reply describes itself once, to an encoder that knows its protocol's spelling.

mod json;
mod xml;

pub(crate) use self::json::Json;
pub(crate) use self::xml::Xml;

pub trait Reply {
    /// False for an action whose answer is an empty body in JSON, and has no result element in XML.
    const HAS_OUTPUT: bool = true;

    fn write(&self, out: &mut impl Encoder);

    fn size_hint(&self) -> usize {
        256
    }
}

/// `names` is a list's or map's name in JSON, and the name of each of its items in XML. Empty ones are left out.
pub trait Encoder: Sized {
    fn text(&mut self, name: &str, text: &str);

    /// A number or a boolean.
    fn literal(&mut self, name: &str, value: impl std::fmt::Display);

    fn object(&mut self, name: &str, write: impl FnOnce(&mut Self));

    /// `write` is given the name under which to write its one item.
    fn list<T>(
        &mut self,
        names: (&str, &str),
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, &str, T),
    );

    /// `key_name` is what Query calls an item's key. `write` is given the name under which to write the value.
    fn map<'k, T>(
        &mut self,
        names: (&str, &str),
        key_name: &str,
        items: impl IntoIterator<Item = (&'k str, T)>,
        write: impl FnMut(&mut Self, &str, T),
    ) {
        self.pairs(names, key_name, items, write);
    }

    /// A map as Query has it: a list of keys and values.
    fn pairs<'k, T>(
        &mut self,
        names: (&str, &str),
        key_name: &str,
        items: impl IntoIterator<Item = (&'k str, T)>,
        mut write: impl FnMut(&mut Self, &str, T),
    ) {
        self.list(names, items, |out, name, (key, value)| {
            out.object(name, |out| {
                out.text(key_name, key);
                write(out, "Value", value);
            });
        });
    }

    fn optional(&mut self, name: &str, text: Option<&str>) {
        if let Some(text) = text {
            self.text(name, text);
        }
    }
}

/// Whether any byte is special. It has no early exit within a block, so that the compiler can use vectors.
fn any_byte(text: &str, special: impl Fn(u8) -> bool) -> bool {
    text.as_bytes().chunks(256).any(|block| block.iter().fold(false, |found, byte| found | special(*byte)))
}
