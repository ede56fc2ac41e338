#![no_main]

sunda_fuzz::target!(modified_utf8);
