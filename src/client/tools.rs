//! Calling a tool, with what its definition says about headers, retries, caching and output.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use crate::host::Shared;
use crate::protocol::{Tool, headers, rpc};
use crate::{Code, Error, Json, Kind, Result, Text, object};

/// The tools as they were last listed.
#[derive(Clone, Default)]
pub(super) struct Catalog {
    /// An object of definitions by name; missing until the first list.
    pub by_name: Json,
    /// Private copies of the input schemas that have header annotations, by name.
    pub header_schemas: Json,
    /// How many changes the server has announced.
    pub changes: u32,
    /// How many it had announced when the list was asked for; `None` after a list that is worth another try.
    as_of: Option<u32>,
}

/// A tool's arguments as JSON text, fixed now so that a retry sends the same.
pub(crate) fn arguments_text(arguments: &Json) -> Result<Text> {
    let text = if arguments.is_null() { "{}".into() } else { arguments.stringify()? };
    if text.starts_with("{") { Ok(text) } else { Err(Error::config("A tool's arguments must be an object.")) }
}

/// Empties the cache when a call that may write starts, and again however it ends.
struct Writing<'a>(&'a State);

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        self.0.contents.clear();
    }
}

impl State {
    pub(super) fn learn_tools(&self, by_name: Json, header_schemas: Json, as_of: Option<u32>) {
        self.catalog.with(|catalog| *catalog = Catalog { by_name, header_schemas, as_of, changes: catalog.changes });
    }

    fn definition(&self, params: &Json) -> Tool {
        let name = params.text("name").unwrap_or_default();
        self.catalog.with(|catalog| catalog.by_name.member(&name)).into()
    }

    /// A call costs no list, unless the last one is outdated, or the call can't be made right without one.
    fn needs_fresh_catalog(&self) -> bool {
        let (is_outdated, is_missing) =
            self.catalog.with(|catalog| (catalog.as_of != Some(catalog.changes), catalog.by_name.is_null()));
        // In 2025-11-25, only its definition says that a tool must be called as a task.
        if is_missing { self.options.cache_ttl_ms > 0 || self.takes_tasks() } else { is_outdated }
    }

    fn takes_tasks(&self) -> bool {
        cfg!(feature = "tasks")
            && self.server().get("capabilities").get("tasks").get("requests").get("tools").has("call")
    }

    /// The `Mcp-Param-*` headers of a call.
    pub(super) fn argument_headers(&self, params: &Json, arguments: &Text) -> Option<Json> {
        let name = params.text("name")?;
        let schema = self.catalog.with(|catalog| catalog.header_schemas.member(&name)).present()?;
        headers::mirror_arguments(&schema, &Json::parse(arguments).ok()?).ok()
    }

    /// `params` has the tool's name, and anything else but its arguments.
    pub async fn call_tool(self: &Shared<Self>, params: Json, arguments: Text, options: &CallOptions) -> Result<Json> {
        let call = self.call(options);
        call.bound(Box::pin(self.run_tool(params, arguments, &call))).await
    }

    async fn run_tool(self: &Shared<Self>, params: Json, arguments: Text, call: &Call) -> Result<Json> {
        let name = params.string("name").ok_or_else(|| Error::config("A tool's name must be a string."))?;
        let ttl_ms = self.options.cache_ttl_ms;
        if self.needs_fresh_catalog() {
            // The definition only refines the call, so the call goes on without one.
            if let Err(error) = self.relist_tools(call).await {
                let as_of = (error.code() == Code::Server).then_some(self.catalog.get().changes);
                self.learn_tools(object! {}, Json::default(), as_of);
            }
        }
        let tool = self.definition(&params);
        let needs_task = tool.get("execution").get("taskSupport").is("required") && self.takes_tasks();
        let params =
            if needs_task && !self.session.get().is_modern() { params.with("task", object! {}) } else { params };
        let request = Request {
            method: "tools/call",
            params: params.clone(),
            arguments: Some(arguments),
            is_repeatable: tool.is_repeatable(),
        };
        let is_cacheable = tool.is_read_only() || self.options.cache_tools.includes(&name);
        let result = if is_cacheable && ttl_ms > 0 {
            self.read_through(&self.contents, request, Some(ttl_ms), call).await?
        } else {
            let _writing = (!is_cacheable).then(|| {
                self.contents.clear();
                Writing(self)
            });
            self.perform(request, call).await?.0.result
        };
        // The schema may have changed unannounced, so only a fresh one is held against the output.
        let mut is_fresh = false;
        loop {
            let schema = self.definition(&params).output_schema();
            let result = tidy(&result, &schema)?;
            let Some(problem) = self.check_output(&name, &schema, &result).await else { return Ok(result) };
            self.contents.clear();
            if std::mem::replace(&mut is_fresh, true) || self.relist_tools(call).await.is_err() {
                let message = format!("The output of \"{name}\" breaks its schema: {problem}");
                return Err(Error::new(Code::InvalidOutput, message).with("result", result));
            }
        }
    }

    /// What is wrong with the structured output. A schema that can't be used doesn't disable its tool.
    async fn check_output(&self, name: &str, schema: &Json, result: &Json) -> Option<String> {
        let validator = self.options.validator.as_ref().filter(|_| schema.is_object() && !result.flag("isError"))?;
        let output = result.get("structuredContent");
        let checked = match output.kind() {
            Kind::Missing => Err(Error::protocol("It has a schema, but gave no structuredContent.")),
            _ => validator.check(schema, &output).await,
        };
        checked.inspect_err(|error| self.warn(&format!("The output of \"{name}\" was not checked. {error}"))).ok()?
    }
}

/// The result with an array in `content`, and no null for an absent field.
fn tidy(result: &Json, schema: &Json) -> Result<Json> {
    if !result.is_object() {
        return Err(Error::protocol("The tool's result is not an object."));
    }
    let mut tidied = result.without_nulls();
    if schema.is_object() && result.get("structuredContent").kind() == Kind::Null {
        tidied = tidied.with("structuredContent", Json::null());
    }
    Ok(match tidied.get("content") {
        content if content.kind() == Kind::Array => tidied,
        content if content.kind() == Kind::String => {
            tidied.with("content", [object! { "type": "text", "text": content }])
        }
        content => tidied.with("content", content.present().map(rpc::unbatch).unwrap_or_default()),
    })
}
