#![no_main]

sunda_fuzz::target!(options);
