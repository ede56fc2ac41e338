//! Loading agents' libraries, at start-up and into a running VM, and calling their entry points.

use super::capabilities::Capabilities;
use super::environment::Environment;
use super::phase::Phase;
use crate::intrinsics::properties;
use crate::mirror::{known_methods, string, throwable};
use crate::native::jni::invocation::java_vm;
use crate::native::{exit, library};
use crate::options::Agent;
use crate::settings::{jdk, options};
use crate::thread::{Thread, args};
use libloading::os::unix::Library;
use parking_lot::Mutex;
use std::ffi::{CString, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

known_methods! { "jdk/internal/module/Modules" { LOAD_MODULE = "loadModule" ""; } }

/// The `Agent_OnUnload` of each agent that has started and has one.
static UNLOADERS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Why an agent did not start. The first lines are HotSpot's, which tools look for.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("Could not find agent library {} {place}, with error: {reason}", name.display())]
    Missing { name: OsString, place: &'static str, reason: String },
    #[error("Could not find {function} function in the agent library: {}", name.display())]
    NoEntryPoint { name: OsString, function: &'static str },
    #[error("agent library failed to init: {}", name.display())]
    Failed { name: OsString },
}

/// An agent's library, or the program itself if the agent is linked into that.
struct Loaded {
    library: Library,
    /// What the names of its entry points end in.
    suffix: Vec<u8>,
}

impl Loaded {
    fn open(agent: &Agent, function: &str) -> Result<Loaded, AgentError> {
        let built_in = Loaded { library: Library::this(), suffix: [b"_", agent.name.as_bytes()].concat() };
        if !agent.is_path && built_in.entry_point(function).is_some() {
            return Ok(built_in);
        }
        let file = [b"lib", agent.name.as_bytes(), b".so"].concat();
        let in_jdk = jdk().home.join("lib").join(OsStr::from_bytes(&file));
        let (path, place) = match agent.is_path {
            true => (agent.name.as_bytes().to_vec(), "in absolute path"),
            false if in_jdk.exists() => (in_jdk.into_os_string().into_vec(), "in the JDK"),
            false => (file, "on the library path"),
        };
        let library = CString::new(path).map_err(|error| error.to_string()).and_then(|path| library::open_agent(&path));
        let library = library.map_err(|reason| AgentError::Missing { name: agent.name.clone(), place, reason })?;
        Ok(Loaded { library, suffix: Vec::new() })
    }

    fn entry_point(&self, function: &str) -> Option<usize> {
        library::symbol(&self.library, &CString::new([function.as_bytes(), &self.suffix].concat()).ok()?)
    }
}

/// Calls `Agent_OnLoad` or `Agent_OnAttach`, and returns its result. An attached thread must be in the native state.
fn start(agent: &Agent, function: &'static str) -> Result<i32, AgentError> {
    let loaded = Loaded::open(agent, function)?;
    let entry =
        loaded.entry_point(function).ok_or_else(|| AgentError::NoEntryPoint { name: agent.name.clone(), function })?;
    let unloader = loaded.entry_point("Agent_OnUnload");
    super::listener::install();
    library::AGENTS.lock().push(loaded.library);
    // Agents keep the pointer to their options, and some write through it.
    let text = agent.options.as_ref().and_then(|text| CString::new(text.as_bytes()).ok());
    let text = text.map_or(std::ptr::null_mut(), CString::into_raw);
    // SAFETY: that is the prototype of both entry points.
    let entry = unsafe { std::mem::transmute::<usize, extern "C" fn(*mut c_void, *mut c_char, usize) -> i32>(entry) };
    let status = entry(java_vm(), text, 0);
    UNLOADERS.lock().extend(unloader.filter(|_| status == 0));
    Ok(status)
}

/// Starts the agents that the options name. Called before the VM has a heap or a thread.
pub fn load_agents() -> Result<(), AgentError> {
    for agent in &options().agents {
        if start(agent, "Agent_OnLoad")? != 0 {
            return Err(AgentError::Failed { name: agent.name.clone() });
        }
    }
    if options().agents.iter().any(Agent::is_instrument) {
        require_instrument_module();
    }
    Phase::Primordial.begin();
    Ok(())
}

/// The default set of root modules has `java.instrument`. Adding it only to the other sets keeps the start-up cache in use.
fn require_instrument_module() {
    if ["jdk.module.main", "jdk.module.limitmods"].iter().any(|key| options().property(key).is_some()) {
        let mut keys = (0..).map(|number| format!("jdk.module.addmods.{number}"));
        let key = keys.find(|key| options().property(key).is_none()).expect("the options are finite");
        properties::set(key.as_ref(), "java.instrument".into());
    }
}

/// Whether an agent wants to see the JDK start, or has changed what that depends on.
pub fn forbids_start_up_cache() -> bool {
    Environment::all().iter().any(|env| env.capabilities().intersects(Capabilities::EARLY))
        || properties::changed().iter().any(|key| key != "java.class.path")
}

/// For the attach API. Returns the result of `Agent_OnAttach`, or why that was not called.
pub fn attach_agent(thread: &mut Thread, name: &str, is_path: bool, text: &str) -> Result<i32, String> {
    if options().dynamic_agents == Some(false) {
        return Err(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.".into()
        );
    }
    let agent = Agent { name: name.into(), is_path, options: Some(text.into()) };
    if agent.is_instrument() {
        let loaded = string::new(thread, "java.instrument").and_then(|name| LOAD_MODULE.call(thread, args![name]));
        loaded.map_err(|thrown| throwable::summary(thread.catch(thrown).get(thread)))?;
    }
    thread.enter_native();
    // The JDK gives this warning itself for a Java agent.
    if !agent.is_instrument() && options().dynamic_agents.is_none() && jdk().release.warns_of_dynamic_agents() {
        let advice = "start it with -XX:+EnableDynamicAgentLoading to allow that without a warning";
        exit::print(true, &format!("Sunda warning: the agent {name} is being loaded into the running VM; {advice}\n"));
    }
    let outcome = start(&agent, "Agent_OnAttach");
    thread.leave_native();
    thread.clear_exception();
    outcome.map_err(|error| format!("{name} was not loaded.\n{error}"))
}

pub(super) fn unload_agents(thread: &mut Thread) {
    let unloaders = std::mem::take(&mut *UNLOADERS.lock());
    thread.enter_native();
    for unloader in unloaders {
        // SAFETY: that is the prototype of `Agent_OnUnload`.
        let unloader = unsafe { std::mem::transmute::<usize, extern "C" fn(*mut c_void)>(unloader) };
        unloader(java_vm());
    }
    thread.leave_native();
}
