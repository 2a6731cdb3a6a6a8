//! Output validation with the `jsonschema` crate, which is built without the means to fetch a `$ref`.

use std::collections::HashMap;

use serde_json::Value;

use crate::host::{BoxFuture, Lock, Shared, Validator};
use crate::limits::MAX_CACHE_ENTRIES;
use crate::{Error, Json, Result};

/// Compiles each schema on first use.
#[derive(Default)]
pub struct JsonSchema(Lock<HashMap<String, Shared<jsonschema::Validator>>>);

fn unusable(cause: impl ToString) -> Error {
    Error::thrown("Its schema is unusable", cause.to_string().into())
}

impl JsonSchema {
    fn compiled(&self, schema: &Json) -> Result<Shared<jsonschema::Validator>> {
        let key = schema.to_string();
        if let Some(known) = self.0.with(|compiled| compiled.get(&key).cloned()) {
            return Ok(known);
        }
        let options = jsonschema::options().should_validate_formats(false);
        let validator = Shared::new(options.build(&schema.deserialize_into::<Value>()?).map_err(unusable)?);
        self.0.with(|compiled| {
            if compiled.len() >= MAX_CACHE_ENTRIES {
                compiled.clear();
            }
            compiled.insert(key, validator.clone());
        });
        Ok(validator)
    }
}

impl Validator for JsonSchema {
    fn check<'a>(&'a self, schema: &'a Json, value: &'a Json) -> BoxFuture<'a, Result<Option<String>>> {
        Box::pin(async move {
            let value = serde_json::to_value(value).map_err(unusable)?;
            let problem = self.compiled(schema)?.validate(&value).err();
            Ok(problem.map(|problem| format!("#{}: {}", problem.instance_path(), problem.masked())))
        })
    }
}
