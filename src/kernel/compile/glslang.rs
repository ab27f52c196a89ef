//! glslang's C interface. The `glslang` crate can neither ask for line numbers nor preprocess
//! without parsing, so it only starts the library and supplies the default limits.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use glslang_sys as sys;
pub use sys::glslang_messages_t as Messages;
use sys::glslang_target_client_version_t as VulkanVersion;
use sys::glslang_target_language_version_t as SpirvVersion;

const STAGE: sys::glslang_stage_t = sys::glslang_stage_t::Compute;

/// What glslang said of a shader that it refused.
pub struct Log(pub String);

pub struct Header {
    pub name: String,
    pub text: String,
}

pub trait Includer {
    /// The file that `includer` means by `name`.
    fn include(&mut self, name: &str, includer: &str, depth: usize) -> Option<Header>;
}

/// The source with its includes and macros expanded.
pub fn preprocess(source: &str, includer: &mut dyn Includer) -> Result<String, Log> {
    let mut includes = Includes {
        includer,
        results: Vec::new(),
    };
    let mut shader = Shader::new(source, Messages::DEFAULT)?;
    shader.input.callbacks.include_local = Some(include);
    shader.input.callbacks.include_system = Some(include);
    shader.input.callbacks_ctx = (&raw mut includes).cast();
    // SAFETY: the handle is live, and `includes` outlives it. The text belongs to the handle.
    unsafe {
        let succeeded = sys::glslang_shader_preprocess(shader.handle, &*shader.input);
        shader.check(succeeded)?;
        Ok(text(sys::glslang_shader_get_preprocessed_code(
            shader.handle,
        )))
    }
}

/// The syntax tree of preprocessed code, as glslang prints it.
pub fn syntax_tree(code: &str, messages: Messages) -> Result<String, Log> {
    let shader = Shader::parse(code, messages | Messages::AST)?;
    // SAFETY: the handle is live, and the text belongs to it.
    Ok(unsafe { text(sys::glslang_shader_get_info_debug_log(shader.handle)) })
}

/// The module of preprocessed code, with line numbers and without optimisation.
pub fn to_spirv(code: &str) -> Result<Vec<u32>, Log> {
    let shader = Shader::parse(code, Messages::DEFAULT)?;
    let rules = Messages::VULKAN_RULES | Messages::SPV_RULES;
    // SAFETY: zero is `false` or a null pointer in each of the options. The program is deleted
    // before its shader, and after its log or its words are copied.
    unsafe {
        let mut options = sys::glslang_spv_options_t {
            generate_debug_info: true,
            disable_optimizer: true,
            ..std::mem::zeroed()
        };
        let program = sys::glslang_program_create();
        sys::glslang_program_add_shader(program, shader.handle);
        let outcome = if sys::glslang_program_link(program, rules.0) == 0 {
            Err(Log(text(sys::glslang_program_get_info_log(program))))
        } else {
            sys::glslang_program_SPIRV_generate_with_options(program, STAGE, &mut options);
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
            sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
            Ok(words)
        };
        sys::glslang_program_delete(program);
        outcome
    }
}

struct Shader {
    handle: *mut sys::glslang_shader_t,
    /// Boxed, since the handle keeps the address of its field `code`.
    input: Box<sys::glslang_input_t>,
    code: CString,
}

impl Shader {
    fn new(code: &str, messages: Messages) -> Result<Self, Log> {
        static LIMITS: ::glslang::limits::ResourceLimits = ::glslang::limits::DEFAULT_LIMITS;
        if ::glslang::Compiler::acquire().is_none() {
            return Err(Log("the GLSL compiler did not start".into()));
        }
        let code = CString::new(code).map_err(|_| Log("it holds a zero byte".into()))?;
        let input = Box::new(sys::glslang_input_t {
            language: sys::glslang_source_t::GLSL,
            stage: STAGE,
            client: sys::glslang_client_t::Vulkan,
            client_version: VulkanVersion::Vulkan1_2,
            target_language: sys::glslang_target_language_t::SPIRV,
            target_language_version: SpirvVersion::SPIRV1_5,
            code: code.as_ptr(),
            default_version: 100,
            default_profile: sys::glslang_profile_t::None,
            force_default_version_and_profile: 0,
            forward_compatible: 0,
            messages,
            // `ResourceLimits` is a transparent wrapper of the C struct.
            resource: (&raw const LIMITS).cast(),
            callbacks: sys::glsl_include_callbacks_t {
                include_system: None,
                include_local: None,
                free_include_result: None,
            },
            callbacks_ctx: ptr::null_mut(),
        });
        // SAFETY: the library is started, and the input and its code outlive the handle.
        let handle = unsafe { sys::glslang_shader_create(&*input) };
        Ok(Self {
            handle,
            input,
            code,
        })
    }

    fn parse(code: &str, messages: Messages) -> Result<Self, Log> {
        let shader = Self::new(code, messages)?;
        // SAFETY: the handle is live, and copies the code.
        let succeeded = unsafe {
            sys::glslang_shader_set_preprocessed_code(shader.handle, shader.code.as_ptr());
            sys::glslang_shader_parse(shader.handle, &*shader.input)
        };
        shader.check(succeeded)?;
        Ok(shader)
    }

    fn check(&self, succeeded: c_int) -> Result<(), Log> {
        if succeeded != 0 {
            return Ok(());
        }
        // SAFETY: the handle is live, and the text belongs to it.
        Err(Log(unsafe {
            text(sys::glslang_shader_get_info_log(self.handle))
        }))
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        // SAFETY: the handle is this value's alone.
        unsafe { sys::glslang_shader_delete(self.handle) }
    }
}

/// The context of [`include`]. It owns all that glslang is given.
struct Includes<'a> {
    includer: &'a mut dyn Includer,
    results: Vec<IncludeResult>,
}

struct IncludeResult {
    raw: Box<sys::glsl_include_result_t>,
    _name: CString,
    _text: String,
}

impl Includes<'_> {
    fn answer(&mut self, name: &str, includer: &str, depth: usize) -> Option<&mut IncludeResult> {
        let header = self.includer.include(name, includer, depth)?;
        let name = CString::new(header.name).ok()?;
        let raw = Box::new(sys::glsl_include_result_t {
            header_name: name.as_ptr(),
            header_data: header.text.as_ptr().cast(),
            header_length: header.text.len(),
        });
        self.results.push(IncludeResult {
            raw,
            _name: name,
            _text: header.text,
        });
        self.results.last_mut()
    }
}

/// # Safety
///
/// `context` points to an [`Includes`] that nothing else is using, and the names are C strings.
unsafe extern "C" fn include(
    context: *mut c_void,
    name: *const c_char,
    includer: *const c_char,
    depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: as the caller promises.
    let result = unsafe {
        let includes = &mut *context.cast::<Includes>();
        includes.answer(&text(name), &text(includer), depth)
    };
    result.map_or(ptr::null_mut(), |result| &raw mut *result.raw)
}

/// # Safety
///
/// `pointer` is a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: as the caller promises.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_string_lossy().into_owned()
}
