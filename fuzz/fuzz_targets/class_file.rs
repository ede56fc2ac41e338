#![no_main]

sunda_fuzz::target!(class_file);
