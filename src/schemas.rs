//! Keeps `docs/schemas` and the page's `types.d.ts` in step with the types that they describe.

use crate::doctor::Diagnosis;
use crate::graph::NodeLabel;
use crate::model::*;
use crate::render::export::Export;
use crate::render::json::{Calls, Chain, Check, Comparison, Report, Reports, WhatIf};
use crate::render::page::Meta;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use ts_rs::{TS, TypeVisitor};

/// Gives types that serialise by hand the schema of another.
macro_rules! described_as {
    (<$parameter:ident> $type:ty => $like:ty) => {
        impl<$parameter: schemars::JsonSchema> schemars::JsonSchema for $type {
            $crate::schemas::described_as!(@methods $like);
        }
    };
    (@methods $like:ty) => {
        fn inline_schema() -> bool {
            true
        }

        fn schema_name() -> std::borrow::Cow<'static, str> {
            <$like>::schema_name()
        }

        fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
            <$like>::json_schema(generator)
        }
    };
    ($($type:ty),* => $like:ty) => {$(
        impl schemars::JsonSchema for $type {
            $crate::schemas::described_as!(@methods $like);
        }
    )*};
}
pub(crate) use described_as;

described_as!(ProcessId, ThreadId, DeviceId, ContextId, QueueId, MemoryId, UserEventId, CallId, CallbackId => u32);
described_as!(CommandLabel, NodeLabel<'_> => String);

/// Where the time went, and what is worth changing.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum OneOrSeveral {
    /// For one trace.
    One(Box<Report>),
    /// For several traces.
    Several(Reports<'static>),
}

/// Doc comments are wrapped and may link to Rust items; a description does neither.
fn tidy(schema: &mut Schema) {
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ").replace("[`", "`").replace("`]", "`");
    }
    // `uint32` and the like are Rust's, and strict validators refuse them.
    schema.remove("format");
}

fn schema<T: JsonSchema>(command: &str) -> String {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let generator = settings.with_transform(RecursiveTransform(tidy)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.insert("title".into(), format!("clweave {command}").into());
    serde_json::to_string_pretty(&schema).unwrap() + "\n"
}

/// Fails if a committed file differs from what the types give now, unless asked to write it.
#[track_caller]
fn assert_up_to_date(file: &str, derived: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    // The snapshots' switch, so that one run renews all that is derived.
    if std::env::var_os("INSTA_UPDATE").is_some_and(|it| it == "always") {
        std::fs::write(&path, derived).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        committed.lines().eq(derived.lines()),
        "{file} is stale. To write it again: INSTA_UPDATE=always cargo test --test suite up_to_date"
    );
}

#[test]
fn the_published_schemas_are_up_to_date() {
    let schemas = [
        ("report", schema::<OneOrSeveral>("report --json")),
        ("why", schema::<Chain>("why --json")),
        ("whatif", schema::<WhatIf>("whatif --json")),
        ("diff", schema::<Comparison>("diff --json")),
        ("check", schema::<Check>("check --json")),
        ("calls", schema::<Calls>("calls --json")),
        ("doctor", schema::<Diagnosis>("doctor --json")),
        ("export", schema::<Export>("export --format json")),
    ];
    for (name, schema) in schemas {
        assert_up_to_date(&format!("docs/schemas/{name}.json"), &schema);
    }
}

/// The TypeScript for a type and for all that it holds, by name.
struct Declarations {
    config: ts_rs::Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Numbers, lists and the like have no file of their own, and need no declaration.
        if T::output_path().is_some() {
            let text =
                format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), text.replace(" \n", "\n"));
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_pages_types_are_up_to_date() {
    const HEADING: &str = "// Generated from src/render/page/meta.rs; do not edit.\n";
    let config = ts_rs::Config::new().with_large_int("number");
    let mut declarations = Declarations { config, by_name: BTreeMap::new() };
    declarations.visit::<Meta>();
    let parts = std::iter::once(HEADING.into()).chain(declarations.by_name.into_values());
    assert_up_to_date("web/src/types.d.ts", &Vec::from_iter(parts).join("\n"));
}
