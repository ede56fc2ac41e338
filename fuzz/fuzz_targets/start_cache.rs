#![no_main]

sunda_fuzz::target!(start_cache);
