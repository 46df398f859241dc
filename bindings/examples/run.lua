-- Runs a command as a job, and prints how it ended and its log, through librmgr:
--   luajit run.lua echo hello
local ffi = require("ffi")
ffi.cdef([[
void* rmgr_connect(const char* instance);
void rmgr_close(void* client);
const char* rmgr_error_message(const void* client);
int64_t rmgr_submit(void* client, const char* const* command, const char* const* options);
int rmgr_wait(void* client, int64_t id, const char* tasks, double timeout);
void* rmgr_show(void* client, int64_t id, const char* task);
const char* rmgr_text(const void* value, const char* path);
void rmgr_free(void* value);
]])
local rmgr = ffi.load("librmgr.so.1")
local client = ffi.gc(rmgr.rmgr_connect(nil), rmgr.rmgr_close)

local function checked(result)
  local message = rmgr.rmgr_error_message(client)
  if message ~= nil then error(ffi.string(message), 0) end
  return result
end

local function words(list)
  local array = ffi.new("const char*[?]", #list + 1)
  for index, word in ipairs(list) do array[index - 1] = word end
  return array
end

local id = checked(rmgr.rmgr_submit(client, words(arg), words({ "time=1m" })))
local succeeded = checked(rmgr.rmgr_wait(client, id, nil, -1)) == 1
local job = ffi.gc(checked(rmgr.rmgr_show(client, id, nil)), rmgr.rmgr_free)
print(string.format("job %d %s", tonumber(id), ffi.string(rmgr.rmgr_text(job, "state"))))
local log = io.open(ffi.string(rmgr.rmgr_text(job, "output")))
if log then io.write(log:read("*a")) end
os.exit(succeeded)
