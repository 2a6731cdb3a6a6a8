//! The commands that make one request and show its result.

use mcp_wasm_client::{CallOptions, Json, Prompt, Tool, ToolResult, object};

use crate::arguments::{self, Field, Schema, form};
use crate::cli::{Output, Request};
use crate::failure::{Failure, Outcome, misuse};
use crate::servers::Servers;
use crate::show::{self, Row};
use crate::terminal::{self, BOLD, input};

pub struct Session<'a> {
    pub servers: &'a Servers,
    pub output: Output,
    /// In the shell, missing arguments are asked for.
    pub is_shell: bool,
}

impl Session<'_> {
    pub async fn perform(&self, request: Request) -> Outcome {
        let _busy = terminal::busy("Waiting for the server");
        match request {
            Request::Tools { tool: None } => self.list(self.servers.tools().await?, "tools", show::tool_row),
            Request::Tools { tool: Some(name) } => {
                let tool = self.tool(&name).await?;
                if self.output.json { terminal::print_json(&tool) } else { show::tool(&tool) }
            }
            Request::Call { tool, pairs, args } => self.call(&tool, args.as_deref(), &pairs).await?,
            Request::Resources => self.resources().await?,
            Request::Read { uri } => self.read(&uri).await?,
            Request::Prompts => self.list(self.servers.prompts().await?, "prompts", prompt_row),
            Request::Prompt { name, pairs } => self.prompt(&name, &pairs).await?,
        }
        Ok(())
    }

    fn list<T: Into<Json>>(&self, items: Vec<T>, what: &str, row: fn(&T) -> Row) {
        if self.output.json {
            terminal::print_json(&items.into_iter().map(Into::into).collect());
        } else {
            show::table(&items.iter().map(row).collect::<Vec<_>>(), what);
        }
    }

    async fn tool(&self, name: &str) -> Outcome<Tool> {
        self.servers.find("tool", name, Servers::tools).await
    }

    async fn arguments(&self, name: &str, schema: &Schema, json: Option<&str>, pairs: &[String]) -> Outcome<Json> {
        let given = arguments::parse(schema, json, pairs)?;
        let mut absent = arguments::absent(schema, &given);
        let asks = self.is_shell && input::can_ask();
        if !asks || json.is_some() || !pairs.is_empty() {
            absent.retain(Field::is_needed);
        }
        if !asks && !absent.is_empty() {
            let wanted: Vec<_> =
                absent.iter().map(|field| format!("{}=<{}>", field.name, field.schema.describe())).collect();
            misuse!("\"{name}\" needs {}.", wanted.join(" "));
        }
        form::fill(&given, absent).await
    }

    async fn call(&self, name: &str, json: Option<&str>, pairs: &[String]) -> Outcome {
        let tool = self.tool(name).await?;
        let name = tool.name();
        let arguments = self.arguments(&name, &Schema::new(tool.input_schema()), json, pairs).await?;
        let _busy = terminal::busy(&name);
        let label = name.clone();
        let options = CallOptions::new().on_progress(move |progress| terminal::report(&label, &progress));
        let result = match self.servers.call(&name, arguments, options).await {
            Ok(result) => result,
            Err(error) => {
                // The tool has run, so output that breaks its schema is shown all the same.
                error.result().iter().try_for_each(|result| self.result(result))?;
                return Err(error.into());
            }
        };
        self.result(&result)?;
        if result.is_error() { Err(Failure::Failed(format!("The tool \"{name}\" failed."))) } else { Ok(()) }
    }

    fn result(&self, result: &ToolResult) -> Outcome {
        if !self.output.json {
            return self.output.result(result);
        }
        terminal::print_json(result);
        Ok(())
    }

    async fn resources(&self) -> Outcome {
        let resources = self.servers.resources().await?;
        self.list(resources, "resources", |resource| Row {
            name: resource.string("uri").unwrap_or_else(|| resource.string_or_empty("uriTemplate")),
            detail: resource.string("server").map(|server| format!(" ({server})")).unwrap_or_default(),
            description: resource.string("description").or(resource.string("name")),
        });
        Ok(())
    }

    async fn read(&self, uri: &str) -> Outcome {
        let parts = self.servers.holder_of(uri).await?.read_resource(uri).await?;
        if !self.output.json {
            return parts.iter().try_for_each(|part| self.output.resource(part));
        }
        terminal::print_json(&object! { "contents": parts.into_iter().map(Json::from).collect::<Json>() });
        Ok(())
    }

    async fn prompt(&self, name: &str, pairs: &[String]) -> Outcome {
        let prompt = self.servers.find("prompt", name, Servers::prompts).await?;
        let arguments = self.arguments(name, &arguments::prompt_schema(&prompt), None, pairs).await?;
        let result = self.servers.get_prompt(&prompt, arguments).await?;
        if self.output.json {
            terminal::print_json(&result);
            return Ok(());
        }
        let messages = result.messages();
        for (role, content) in &messages {
            // A lone message is left bare, ready to be piped into `chat -`.
            if messages.len() > 1 && !self.output.raw {
                terminal::print_line(&[(BOLD, role), (BOLD, ":")]);
            }
            self.output.content(content)?;
        }
        Ok(())
    }
}

fn prompt_row(prompt: &Prompt) -> Row {
    let detail = show::signature(&arguments::prompt_schema(prompt));
    Row { name: prompt.name(), detail, description: prompt.description() }
}
