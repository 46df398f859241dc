#include "cmd/node/executor/journal.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/io/json.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/messages/worker.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

struct Area {
    std::size_t offset = 0;
    std::size_t size = 0;
};

constexpr Area header_area{0, 16 * kib};
constexpr std::size_t slot_size = 2 * kib;
constexpr std::size_t acceptance_size = 256;
constexpr std::size_t file_size = header_area.size + journal_slots * slot_size;
// The seal is a mode bit, which needs no disk space and can be set while the executor writes.
constexpr mode_t sealed_bit = S_ISVTX;

constexpr Area acceptance_area(std::size_t slot) {
    return {header_area.size + slot * slot_size, acceptance_size};
}

constexpr Area result_area(std::size_t slot) {
    return {acceptance_area(slot).offset + acceptance_size, slot_size - acceptance_size};
}

template <class Record>
std::string line_of(const Record& record) {
    std::string json;
    JsonWriter{json, JsonWriter::Nulls::omit}.write(record);
    return fingerprint(json) + ' ' + json + '\n';
}

bool write_line(int file, Area area, std::string_view line) {
    errno = ENOSPC;  // a short write sets no errno, and means a full disk
    return line.size() <= area.size &&
           ::pwrite(file, line.data(), line.size(), static_cast<off_t>(area.offset)) ==
               std::ssize(line);
}

std::string read_line(int file, Area area) {
    std::string line(area.size, '\0');
    const ssize_t count = ::pread(file, line.data(), line.size(), static_cast<off_t>(area.offset));
    line.resize(count < 0 ? 0 : std::min(static_cast<std::size_t>(count), line.find('\n')));
    return line;
}

template <class Record>
std::optional<Record> parse_line(std::string_view line) {
    const std::size_t space = line.find(' ');
    const std::string_view json = line.substr(space + 1);
    if (line.substr(0, space) != fingerprint(json)) return std::nullopt;
    try {
        return from_json<Record>(json);
    } catch (const Error&) {
        return std::nullopt;
    }
}

// Only long texts can make a result too large for its slot. Only the journal's copy is shortened.
void shorten_texts(ResultReport& report) {
    Result& result = report.result;
    if (report.node_outcome && report.node_outcome->node_fault)
        report.node_outcome->node_fault->resize(report.node_outcome->node_fault->size() / 2);
    if (result.detail) result.detail->resize(result.detail->size() / 2);
    if (result.error_tail) result.error_tail->erase(0, (result.error_tail->size() + 1) / 2);
}

}  // namespace

JournalContents read_journal(int file) {
    auto header = parse_line<JournalHeader>(read_line(file, header_area));
    if (!header || header->version != journal_version) return {};
    JournalContents contents{.header = std::move(header), .complete = true};
    for (std::size_t slot = 0; slot < journal_slots; ++slot) {
        const std::string line = read_line(file, acceptance_area(slot));
        if (line.starts_with('\0')) continue;
        const auto accepted = parse_line<Acceptance>(line);
        if (!accepted) {
            contents.complete = false;
            continue;
        }
        contents.entries.push_back({*accepted});
        // Until it is overwritten, the slot still holds the result of its previous attempt.
        const auto report = parse_line<ResultReport>(read_line(file, result_area(slot)));
        if (report && report->key == accepted->key)
            contents.entries.back() = {*accepted, report->result, report->node_outcome};
    }
    return contents;
}

std::optional<JournalContents> read_journal(const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    const int code = errno;
    if (file) return read_journal(file.get());
    if (code == ENOENT) return std::nullopt;
    if (is_shortage(code)) throw_failure("cannot read " + printable(path), code);
    return JournalContents{};
}

void seal_journal(const std::string& path) {
    ::chmod(path.c_str(), S_IRUSR | S_IWUSR | sealed_bit);
}

UniqueFd Journal::create(const std::string& path, const JournalHeader& header) {
    const std::string temporary = path + ".new";
    UniqueFd file{::open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    int code = file ? ::posix_fallocate(file.get(), 0, file_size) : errno;
    if (code == 0) {
        if (write_line(file.get(), header_area, line_of(header)) &&
            ::rename(temporary.c_str(), path.c_str()) == 0) {
            return file;
        }
        code = errno;
    }
    ::unlink(temporary.c_str());
    throw_failure("cannot create the journal " + printable(path), code);
}

bool Journal::accept(const Acceptance& acceptance) {
    const auto slot = slot_of(std::nullopt);
    if (!slot) return false;
    slots_.at(*slot) = acceptance.key;
    // We write and then check the seal, while a worker seals and then reads, so one of us always
    // sees the other. We ask only for the mode, because asking for the times would make the kernel
    // update them on every write.
    struct statx status{};
    if (write_line(file_.get(), acceptance_area(*slot), line_of(acceptance)) &&
        ::statx(file_.get(), "", AT_EMPTY_PATH, STATX_MODE, &status) == 0 &&
        (status.stx_mode & sealed_bit) == 0) {
        return true;
    }
    forget(acceptance.key);
    return false;
}

bool Journal::record(const AttemptKey& key, Result result,
                     std::optional<NodeOutcome> node_outcome) {
    const auto slot = slot_of(key);
    if (!slot) return false;
    ResultReport report{key, std::move(result), {}, std::move(node_outcome)};
    for (;; shorten_texts(report)) {
        const std::string line = line_of(report);
        if (line.size() <= result_area(*slot).size)
            return write_line(file_.get(), result_area(*slot), line);
    }
}

void Journal::forget(const AttemptKey& key) {
    const auto slot = slot_of(key);
    if (!slot) return;
    slots_.at(*slot).reset();
    write_line(file_.get(), acceptance_area(*slot), std::string_view{"\0", 1});
}

std::vector<AttemptKey> Journal::attempts() const {
    std::vector<AttemptKey> keys;
    for (const auto& slot : slots_) {
        if (slot) keys.push_back(*slot);
    }
    return keys;
}

std::optional<std::size_t> Journal::slot_of(const std::optional<AttemptKey>& key) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(slots_, key) - slots_.begin());
    return index < slots_.size() ? std::optional{index} : std::nullopt;
}

}  // namespace rmgr
