#![no_main]

sunda_fuzz::target!(attach_request);
