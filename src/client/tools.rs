//! Calling a tool, with what its definition says about headers, retries, caching and output.

use super::call::{Call, CallOptions};
use super::exchange::Request;
use super::{List, State};
use crate::host::{Lock, Shared, Work, boxed, done};
use crate::protocol::{Tool, headers};
use crate::{Array, Code, Error, Json, Kind, Result, Text, object, text};

#[derive(Default)]
pub(super) struct Catalog {
    pub listed: Lock<Listed>,
    /// How many changes the server has announced.
    pub changes: Lock<u32>,
}

/// The tools as they were last listed.
#[derive(Clone, Default)]
pub(super) struct Listed {
    /// An object of definitions by name; missing until the first list.
    pub by_name: Json,
    /// Private copies of the input schemas that have header annotations, by name.
    pub header_schemas: Json,
    /// How many changes the server had announced when the list was asked for.
    as_of: u32,
}

impl Catalog {
    pub fn learn(&self, by_name: Json, header_schemas: Json, as_of: u32) {
        self.listed.set(Listed { by_name, header_schemas, as_of });
    }

    pub fn outdate(&self) {
        self.changes.with(|changes| *changes = changes.wrapping_add(1));
    }

    fn definition(&self, name: &Text) -> Tool {
        self.listed.get().by_name.member(name).into()
    }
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
    /// A call costs no list, unless the last one is outdated, or the call can't be made right without one.
    fn needs_fresh_catalog(&self) -> bool {
        let listed = self.catalog.listed.get();
        if listed.by_name.is_null() {
            // In 2025-11-25, only its definition says that a tool must be called as a task.
            self.options.cache_ttl_ms > 0 || self.takes_tasks()
        } else {
            listed.as_of != self.catalog.changes.get()
        }
    }

    fn takes_tasks(&self) -> bool {
        cfg!(feature = "tasks") && self.session().capabilities().get("tasks").get("requests").get("tools").has("call")
    }

    /// The `Mcp-Param-*` headers of a call.
    pub(super) fn argument_headers(&self, request: &Request) -> Option<Json> {
        let schema =
            self.catalog.listed.get().header_schemas.present()?.member(&request.params.text("name")?).present()?;
        headers::mirror_arguments(&schema, &Json::parse(request.arguments.as_ref()?).ok()?).ok()
    }

    /// `params` has the tool's name, and anything else but its arguments.
    pub fn call_tool(self: &Shared<Self>, params: Json, arguments: Text, options: &CallOptions) -> Work<'static> {
        let Some(name) = params.text("name") else {
            return done(Err(Error::config("A tool's name must be a string.")));
        };
        let call = self.call_with(options);
        let request = Request { method: "tools/call".into(), params, arguments: Some(arguments), is_repeatable: false };
        call.clone().bound(call.run_tool(name, request))
    }
}

impl Call {
    fn run_tool(self: Shared<Self>, name: Text, mut request: Request) -> Work<'static> {
        boxed(async move {
            let State { catalog, options, contents, .. } = &*self.state;
            // The definition only refines the call, so the call goes on without one.
            if self.state.needs_fresh_catalog()
                && let Err(error) = self.fetch_list(List::Tools).await
            {
                catalog.learn(object! {}, Json::default(), catalog.changes.get());
                // Unless the server refused the list, it is worth another try.
                if error.code() != Code::Server {
                    catalog.outdate();
                }
            }
            let tool = catalog.definition(&name);
            let needs_task = cfg!(feature = "tasks") && tool.get("execution").get("taskSupport").is("required");
            if needs_task && self.state.takes_tasks() && !self.state.session().is_modern {
                request.params = request.params.with("task", object! {});
            }
            request.is_repeatable = tool.is_repeatable();
            let is_cacheable = tool.is_read_only() || options.cache_tools.includes(&name);
            let writing = (!is_cacheable).then(|| {
                contents.clear();
                Writing(&self.state)
            });
            let is_cached = is_cacheable && options.cache_ttl_ms > 0;
            let result =
                if is_cached { self.read_through(request, options.cache_ttl_ms) } else { self.perform(request) }
                    .await?;
            drop(writing);
            // The schema may have changed unannounced, so only a fresh one is held against the output.
            let mut is_fresh = false;
            loop {
                let schema = catalog.definition(&name).output_schema();
                let result = tidy(&result, &schema)?;
                let Some(checking) = self.check_output(schema, &result) else { return Ok(result) };
                let problem = checking.await.unwrap_or_else(|error| {
                    // A schema that can't be used doesn't disable its tool.
                    self.state.warn(text!("The output of \"{}\" was not checked. {}", &name, error.message()));
                    Json::default()
                });
                let Some(problem) = problem.into_text() else { return Ok(result) };
                contents.clear();
                if std::mem::replace(&mut is_fresh, true) || self.fetch_list(List::Tools).await.is_err() {
                    let message = text!("The output of \"{}\" breaks its schema: {}", name, problem.excerpt(500));
                    return Err(Error::new(Code::InvalidOutput, message).with("result", result));
                }
            }
        })
    }

    /// Gives what is wrong with the structured output, if anything. `None` if there is nothing to check.
    fn check_output(&self, schema: Json, result: &Json) -> Option<Work<'static>> {
        let validator =
            self.state.options.validator.as_ref().filter(|_| schema.is_object() && !result.flag("isError"))?;
        Some(match result.get("structuredContent") {
            output if output.is_missing() => {
                done(Err(Error::protocol("It has a schema, but gave no structuredContent.")))
            }
            output => validator.ask(object! { "schema": schema, "value": output }),
        })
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
    let content = tidied.get("content");
    let blocks = match content.kind() {
        Kind::Array => return Ok(tidied),
        Kind::Missing => Array::new().into(),
        Kind::String => object! { "type": "text", "text": content },
        _ => content,
    };
    Ok(tidied.with("content", blocks.listed()))
}
