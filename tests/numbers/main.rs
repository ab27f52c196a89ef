//! Numbers, the oracle, the screen and the generators. No test here needs a device.

mod apfloat;
mod filter;
mod generators;
mod integers;
mod meanings;
mod rounding;
mod screen;
mod series;
mod support;
mod text;
mod tiny_formats;
mod tolerance;
