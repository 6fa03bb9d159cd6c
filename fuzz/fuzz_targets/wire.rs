//! The input is a request body, read as JSON if it starts with a brace and as a form if not.
#![no_main]

#[path = "../../broker/wire/tests/wire/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    exercise::check_any(&if body.starts_with(b"{") { exercise::json(body) } else { exercise::form(body) });
});
