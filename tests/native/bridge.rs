//! Lets JavaScript tests drive the native client. `tests/support/native-client.mjs` is the other end.
//!
//! Each line on standard input is an order, and each line on standard output a reply, an event or a question.

use std::collections::HashMap;
use std::future::pending;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use async_executor::{Executor, Task};
use futures::channel::oneshot;
use mcp_wasm_client::native::Command;
use mcp_wasm_client::{
    CallOptions, Change, Client, Code, Error, Json, List, OAuth, Options, Result, Server, Watch, object,
};

type Table<T> = LazyLock<Mutex<HashMap<u64, T>>>;

static EXECUTOR: Executor<'static> = Executor::new();
static CLIENTS: Table<Client> = LazyLock::new(Mutex::default);
static TASKS: Table<Task<()>> = LazyLock::new(Mutex::default);
static QUESTIONS: Table<oneshot::Sender<Json>> = LazyLock::new(Mutex::default);

fn main() {
    std::thread::spawn(|| futures::executor::block_on(EXECUTOR.run(pending::<()>())));
    for line in std::io::stdin().lines() {
        let order: Json = line.unwrap().parse().unwrap();
        let id = order.count("id").unwrap();
        match order.string_or_empty("op").as_str() {
            "cancel" => drop(take(&TASKS, id)),
            "drop" => drop(take(&CLIENTS, id)),
            "answer" => drop(take(&QUESTIONS, id).map(|asker| asker.send(order))),
            _ => drop(TASKS.lock().unwrap().insert(id, EXECUTOR.spawn(obey(id, order)))),
        }
    }
}

fn take<T>(table: &Table<T>, id: u64) -> Option<T> {
    table.lock().unwrap().remove(&id)
}

fn client_of(order: &Json) -> Result<Client> {
    let client = CLIENTS.lock().unwrap().get(&order.count("client").unwrap()).cloned();
    client.ok_or_else(|| Error::new(Code::Closed, "The client is closed."))
}

async fn obey(id: u64, order: Json) {
    let reply = match perform(id, &order).await {
        Ok(value) => object! { "reply": id, "value": value },
        Err(error) => object! { "reply": id, "error": error.to_json() },
    };
    println!("{}", reply.with("state", client_of(&order).ok().as_ref().map(state_of)));
    take(&TASKS, id).into_iter().for_each(Task::detach);
}

/// What the JavaScript client gives without waiting.
fn state_of(client: &Client) -> Json {
    object! {
        "serverInfo": client.server_info(),
        "capabilities": client.capabilities(),
        "instructions": client.instructions(),
        "protocolVersion": client.protocol_version().as_str(),
        "transport": client.transport().as_str(),
        "snapshot": client.snapshot(),
    }
}

async fn perform(id: u64, order: &Json) -> Result<Json> {
    let (op, name) = (order.string_or_empty("op"), order.string_or_empty("name"));
    // As text, so that what can't be parsed fails this order alone.
    let params = order.text("params").map(|text| Json::parse(&text)).transpose()?.unwrap_or_default();
    if op == "connect" {
        let number = order.count("client").unwrap();
        let options = options(number, &params, &order.get("callbacks"))?;
        let client = Client::connect_with(server(number, &params)?, options).await?;
        CLIENTS.lock().unwrap().insert(number, client);
        return Ok(Json::default());
    }
    let client = client_of(order)?;
    let mut call = CallOptions::new().apply(order)?;
    if order.flag("wantsProgress") {
        call = call.on_progress(move |progress| tell(id, "onProgress", progress));
    }
    match op.as_str() {
        "listTools" => client.list_with(List::Tools, call).await,
        "listResources" => client.list_with(List::Resources, call).await,
        "listResourceTemplates" => client.list_with(List::ResourceTemplates, call).await,
        "listPrompts" => client.list_with(List::Prompts, call).await,
        "callTool" => client.call_tool_with(&name, params, call).await.map(Json::from),
        "request" => client.request_with(&name, params, call).await,
        "notify" => client.notify(&name, params).await.map(|()| Json::default()),
        "signOut" => client.sign_out().await.map(|()| Json::default()),
        "subscribe" => follow(id, &client, &params).await,
        "close" => {
            if params.flag("keepSession") {
                client.close_keeping_session().await
            } else {
                client.close().await
            }
            Ok(Json::default())
        }
        _ => panic!("unknown order {op}"),
    }
}

/// Goes on until it is cancelled.
async fn follow(id: u64, client: &Client, watch: &Json) -> Result<Json> {
    let (tools, prompts, resources) = (watch.flag("tools"), watch.flag("prompts"), watch.flag("resources"));
    let watch = Watch { tools, prompts, resources, uris: strings(&watch.get("uris")) };
    let listener = move |change| {
        let change = match change {
            Change::Resource(uri) => object! { "type": "resource", "uri": uri },
            list => object! { "type": format!("{list:?}").to_lowercase() },
        };
        tell(id, "onChange", change);
    };
    let _subscription = client.subscribe(watch, listener).await?;
    tell(id, "onReady", Json::default());
    pending().await
}

fn strings(array: &Json) -> Vec<String> {
    array.items().map(|item| item.to_text().into()).collect()
}

fn server(owner: u64, settings: &Json) -> Result<Server> {
    let command = match (settings.string("url"), settings.string("command"), settings.string("script")) {
        (Some(url), ..) => return Ok(url.into()),
        (_, Some(program), _) => Command::new(program),
        (.., Some(path)) => Command::script(path),
        _ => return Err(Error::new(Code::Config, "Pass the server's `url`, `command` or `script`.")),
    };
    let mut command = command.args(strings(&settings.get("args"))).inherit_env(settings.flag("inheritEnv"));
    for (name, value) in settings.get("env").entries() {
        command = command.env(&*name, &*value.to_text());
    }
    if let Some(folder) = settings.string("cwd") {
        command = command.current_dir(folder);
    }
    Ok(command.on_stderr(move |line| tell(owner, "onStderr", line)).into())
}

fn options(owner: u64, settings: &Json, callbacks: &Json) -> Result<Options> {
    let mut options = Options::new().on_warning(move |message| tell(owner, "onWarning", message));
    for callback in strings(callbacks) {
        options = match callback.as_str() {
            "onElicit" => options.on_elicit(move |request| ask(owner, "onElicit", request)),
            "onSample" => options.on_sample(move |request| ask(owner, "onSample", request)),
            "roots" => options.roots(move || ask(owner, "roots", Json::default())),
            "headers" => options.headers_from(move || ask(owner, "headers", Json::default())),
            "auth" => options.token_from(move |rejected| ask_text(owner, "auth", object! { "rejected": rejected })),
            "login" => options.oauth(OAuth::new().login(move |address| ask_text(owner, "login", address.into()))),
            "onLog" => options.on_log("info", move |message| tell(owner, "onLog", message)),
            "onWarning" | "onStderr" => options,
            _ => return Err(Error::new(Code::Config, format!("The bridge can't carry `{callback}`."))),
        };
    }
    if settings.get("validator").as_bool() == Some(false) {
        options = options.validator(None);
    }
    options.apply(settings)
}

fn tell(owner: u64, name: &str, value: impl Into<Json>) {
    println!("{}", object! { "owner": owner, "name": name, "value": value });
}

/// Tells the other end when its answer is no longer wanted.
struct Question(u64);

impl Drop for Question {
    fn drop(&mut self) {
        if take(&QUESTIONS, self.0).is_some() {
            println!("{}", object! { "withdrawn": self.0 });
        }
    }
}

async fn ask(owner: u64, name: &str, value: Json) -> Result<Json> {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let (question, (asker, answer)) = (Question(NEXT.fetch_add(1, Ordering::Relaxed)), oneshot::channel());
    QUESTIONS.lock().unwrap().insert(question.0, asker);
    println!("{}", object! { "question": question.0, "owner": owner, "name": name, "value": value });
    let answer = answer.await.unwrap();
    match answer.string("thrown") {
        Some(reason) => Err(Error::new(Code::Config, format!("`{name}` failed: {reason}"))),
        None => Ok(answer.get("value")),
    }
}

async fn ask_text(owner: u64, name: &str, value: Json) -> Result<String> {
    Ok(ask(owner, name, value).await?.to_text().into())
}
