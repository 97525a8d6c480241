//! The CSV splitter and the choice of dialect.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let keys = ["", "", "escape: \\", "comment: '#', header: false", "delimiter: §, quote: \"'\""];
    headrace_fuzz::load("in.csv", bytes, keys[bytes.len() % keys.len()]);
});
