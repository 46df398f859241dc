# Runs a command as a job, and prints how it ended and its log, through librmgr:
#   julia run.jl echo hello
const lib = "librmgr.so.1"
const Handle = Ptr{Cvoid}

client = @ccall lib.rmgr_connect(C_NULL::Cstring)::Handle

function checked(result)
    message = @ccall lib.rmgr_error_message(client::Handle)::Cstring
    message == C_NULL ? result : error(unsafe_string(message))
end

text(value, path) = unsafe_string(@ccall lib.rmgr_text(value::Handle, path::Cstring)::Cstring)

# Julia ends a list of strings with NULL as it passes it.
options = ["time=1m"]
id = checked(@ccall lib.rmgr_submit(client::Handle, ARGS::Ptr{Cstring}, options::Ptr{Cstring})::Int64)
succeeded = checked(@ccall lib.rmgr_wait(client::Handle, id::Int64, C_NULL::Cstring, (-1)::Cdouble)::Cint)
job = checked(@ccall lib.rmgr_show(client::Handle, id::Int64, C_NULL::Cstring)::Handle)
println("job $id $(text(job, "state"))")
isfile(text(job, "output")) && print(read(text(job, "output"), String))
@ccall lib.rmgr_free(job::Handle)::Cvoid
@ccall lib.rmgr_close(client::Handle)::Cvoid
exit(succeeded == 1 ? 0 : 1)
