#![no_main]

sunda_fuzz::target!(module_image);
