pub mod batch;
pub mod generate;
pub mod number;
pub mod op;
pub mod oracle;
pub mod screen;
