//! What the TypeScript facade calls. Arguments arrive as plain data and wrapped callbacks that never throw.

#[cfg(feature = "agent")]
mod agent;
mod callbacks;
mod client;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "oauth")]
mod oauth;
mod options;
mod targets;
mod tasks;

pub(crate) use tasks::spawn;

#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
