#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| clweave::fuzz::file(bytes));
