use crate::{Json, Options, Result};

pub(super) fn extend_options(options: Options, _callbacks: &Json) -> Result<Options> {
    Ok(options)
}
