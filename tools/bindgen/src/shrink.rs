//! Removes code that can't be seen to run in wasm, where a panic only traps and prints nothing.

use walrus::{FunctionId, FunctionKind, Module};

/// Functions that do nothing but build or carry a panic's message.
const PANIC_PATHS: [&str; 16] = [
    "::panicking::",
    "::panic_",
    "PanicPayload",
    "_fail",
    "handle_alloc_error",
    "::handle_error",
    "capacity_overflow",
    "rust_begin_unwind",
    "rust_panic",
    "rust_oom",
    "alloc_error_h",
    // The library never formats with `{:?}`, so these are reached only from `unwrap` in its dependencies.
    "fmt::Debug>::fmt",
    "fmt::builders::",
    "Formatter>::debug_",
    "as core::any::Any>",
    "::error::Error::",
];

fn is_panic_path(name: &str) -> bool {
    // Names may carry hashes, as in `core[0123456789abcdef]::panicking`.
    let name: String = name
        .split(['[', ']'])
        .enumerate()
        .filter(|(at, part)| at % 2 == 0 || part.len() != 16)
        .map(|(_, part)| part)
        .collect();
    let is_standard =
        ["core::", "alloc::", "std::", "<", "__rust", "rust_"].iter().any(|start| name.starts_with(start));
    is_standard && !name.contains("mcp_wasm_client") && PANIC_PATHS.iter().any(|part| name.contains(part))
}

fn make_trap(module: &mut Module, id: FunctionId) {
    if let FunctionKind::Local(function) = &mut module.funcs.get_mut(id).kind {
        let mut body = function.builder_mut().func_body();
        body.instrs_mut().clear();
        body.unreachable();
    }
}

pub fn shrink(module: &mut Module) {
    let panics = module.funcs.iter().filter(|function| function.name.as_deref().is_some_and(is_panic_path));
    for id in panics.map(|function| function.id()).collect::<Vec<_>>() {
        make_trap(module, id);
    }
    walrus::passes::gc::run(module);
}
