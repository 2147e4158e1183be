#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| forestay_fuzz::fuzz_windows(input));
