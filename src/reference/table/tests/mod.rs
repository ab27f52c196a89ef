//! The oracle against references that share no code with it.

mod apfloat;
mod integers;
mod meanings;
mod tiny_formats;
mod tolerance;
