//! Typed views of the protocol's objects. Each derefs to its [`Json`], so fields without a method are still there.

use serde::de::DeserializeOwned;

use crate::{Json, Kind, Result};

macro_rules! views {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $method:ident: $type:ty = $read:ident($key:literal),)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(Json);

        impl $name {
            $(
                $(#[$field_doc])*
                #[doc = concat!("The `", $key, "` field.")]
                pub fn $method(&self) -> $type {
                    self.0.$read($key)
                }
            )*
        }

        impl From<Json> for $name {
            fn from(json: Json) -> Self {
                $name(json)
            }
        }

        impl From<$name> for Json {
            fn from(view: $name) -> Self {
                view.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = Json;

            fn deref(&self) -> &Json {
                &self.0
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.0.serialize(serializer)
            }
        }
    )*};
}

views! {
    /// A tool that a server offers.
    Tool {
        name: String = string_or_empty("name"),
        title: Option<String> = string("title"),
        description: Option<String> = string("description"),
        input_schema: Json = get("inputSchema"),
        output_schema: Json = get("outputSchema"),
    }
    /// What a tool gave back. A tool's own failure is a result too.
    ToolResult {
        is_error: bool = flag("isError"),
    }
    /// A resource that a server lists.
    Resource {
        uri: String = string_or_empty("uri"),
        name: String = string_or_empty("name"),
        description: Option<String> = string("description"),
        mime_type: Option<String> = string("mimeType"),
    }
    /// A family of resources.
    ResourceTemplate {
        uri_template: String = string_or_empty("uriTemplate"),
        name: String = string_or_empty("name"),
        description: Option<String> = string("description"),
    }
    /// One part of a resource that was read: text, or a blob in base64.
    ResourceContents {
        uri: String = string_or_empty("uri"),
        mime_type: Option<String> = string("mimeType"),
        text: Option<String> = string("text"),
        blob: Option<String> = string("blob"),
    }
    /// A prompt that a server offers.
    Prompt {
        name: String = string_or_empty("name"),
        description: Option<String> = string("description"),
        arguments: Json = get("arguments"),
    }
    /// A prompt with its arguments filled in.
    PromptResult {
        description: Option<String> = string("description"),
    }
    /// A report on a call in progress.
    Progress {
        message: Option<String> = string("message"),
    }
}

/// One block of a tool result or a prompt.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    /// `data` is in base64.
    Image {
        data: String,
        mime_type: String,
    },
    /// `data` is in base64.
    Audio {
        data: String,
        mime_type: String,
    },
    Resource(ResourceContents),
    ResourceLink(Resource),
    /// A type that this version doesn't know.
    Other(Json),
}

impl From<Json> for Content {
    fn from(block: Json) -> Self {
        let field = |key| block.string_or_empty(key);
        match field("type").as_str() {
            "text" => Content::Text(field("text")),
            "image" => Content::Image { data: field("data"), mime_type: field("mimeType") },
            "audio" => Content::Audio { data: field("data"), mime_type: field("mimeType") },
            "resource" => Content::Resource(block.get("resource").into()),
            "resource_link" => Content::ResourceLink(block.into()),
            _ => Content::Other(block),
        }
    }
}

impl Tool {
    /// Whether it says that it changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.get("annotations").flag("readOnlyHint")
    }

    /// Whether it says that it may destroy something.
    pub fn is_destructive(&self) -> bool {
        self.get("annotations").flag("destructiveHint")
    }

    /// Whether it says that a second, equal call does no harm.
    pub fn is_repeatable(&self) -> bool {
        self.is_read_only() || self.get("annotations").flag("idempotentHint")
    }
}

impl ToolResult {
    /// The content blocks.
    pub fn content(&self) -> Vec<Content> {
        self.get("content").items().map(Content::from).collect()
    }

    /// The text blocks, a line apart.
    pub fn text(&self) -> String {
        self.get("content").items().filter_map(|block| block.string("text")).collect::<Vec<_>>().join("\n")
    }

    /// The structured content as a type of yours; `None` if the tool gave none.
    pub fn structured<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let content = self.get("structuredContent");
        (content.kind() != Kind::Missing).then(|| content.deserialize_into()).transpose()
    }
}

impl PromptResult {
    /// Each message's role and content.
    pub fn messages(&self) -> Vec<(String, Content)> {
        self.get("messages").items().map(|item| (item.string_or_empty("role"), item.get("content").into())).collect()
    }
}

impl Progress {
    /// How much is done.
    pub fn progress(&self) -> f64 {
        self.get("progress").as_f64().unwrap_or_default()
    }

    /// How much there is to do, if the server knows.
    pub fn total(&self) -> Option<f64> {
        self.get("total").as_f64()
    }
}
