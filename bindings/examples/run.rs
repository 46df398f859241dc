// Runs a command as a job, and prints how it ended and its log, through librmgr:
//   rustc run.rs $(pkg-config --libs-only-L rmgr) && ./run echo hello
use std::ffi::{c_void, CStr, CString};
use std::os::raw::{c_char, c_int};
use std::ptr::null;

type Text = *const c_char;
type Handle = *mut c_void;

#[link(name = "rmgr")]
extern "C" {
    fn rmgr_connect(instance: Text) -> Handle;
    fn rmgr_close(client: Handle);
    fn rmgr_error_message(client: Handle) -> Text;
    fn rmgr_submit(client: Handle, command: *const Text, options: *const Text) -> i64;
    fn rmgr_wait(client: Handle, id: i64, tasks: Text, timeout: f64) -> c_int;
    fn rmgr_show(client: Handle, id: i64, task: Text) -> Handle;
    fn rmgr_text(value: Handle, path: Text) -> Text;
    fn rmgr_free(value: Handle);
}

unsafe fn owned(text: Text) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}

unsafe fn checked<T>(client: Handle, result: T) -> Result<T, String> {
    owned(rmgr_error_message(client)).map_or(Ok(result), Err)
}

fn main() -> Result<(), String> {
    let words: Vec<_> = std::env::args().skip(1).map(|word| CString::new(word).unwrap()).collect();
    let command: Vec<Text> = words.iter().map(|word| word.as_ptr()).chain([null()]).collect();
    let options: [Text; 2] = ["time=1m\0".as_ptr().cast(), null()];
    unsafe {
        let client = rmgr_connect(null());
        let id = checked(client, rmgr_submit(client, command.as_ptr(), options.as_ptr()))?;
        let succeeded = checked(client, rmgr_wait(client, id, null(), -1.0))? == 1;
        let job = checked(client, rmgr_show(client, id, null()))?;
        let text = |path: &str| owned(rmgr_text(job, path.as_ptr().cast())).unwrap_or_default();
        println!("job {} {}", id, text("state\0"));
        print!("{}", std::fs::read_to_string(text("output\0")).unwrap_or_default());
        rmgr_free(job);
        rmgr_close(client);
        std::process::exit(if succeeded { 0 } else { 1 })
    }
}
