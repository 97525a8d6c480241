//! The YAML layer and the loader. `check` writes nothing and connects to nothing.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    headrace_fuzz::in_folder(bytes, &[("orders.csv", b"id,quantity\n1,2\n")], |path| {
        let args = ["headrace".into(), "check".into(), path.as_os_str().to_owned()];
        headrace::embed::cli_with_args(headrace::Registry::new(), Vec::from(args));
    });
});
