#![no_main]

kerntime_fuzz::executable!(kerntime_fuzz::profiles::ROCPROF);
