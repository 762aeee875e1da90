#![no_main]

kerntime_fuzz::executable!(kerntime_fuzz::archive::TARGET);
