#include "core/messages/brief.hpp"

#include <concepts>
#include <cstdint>

#include "core/base/error.hpp"

namespace rmgr {
namespace {

// These fields have no names on the wire, so any change to them needs a new `protocol_version`.
void brief_fields(auto& job, auto& visit) {
    const auto all = [&](auto&... fields) { (visit("", fields), ...); };
    all(job.id, job.task, job.array, job.name, job.user, job.redacted, job.state, job.reason,
        job.exit_code, job.signal, job.detail, job.command, job.variables, job.started_at,
        job.ended_at, job.request.memory_auto, job.limits.cpus, job.limits.memory, job.limits.time,
        job.nodes);
    Usage::fields(job.usage, visit);
    TaskCounts::fields(job.tasks, visit);
}

// Each byte holds seven bits of a number, the lowest first.
constexpr unsigned digit_bits = 7;
constexpr unsigned more_follow = 1U << digit_bits;

class Packer {
public:
    explicit Packer(std::string& bytes) : bytes_(&bytes) {}
    void operator()(std::string_view /*name*/, const auto& value) { put(value); }

private:
    void put(std::integral auto value) {
        auto rest = static_cast<std::uint64_t>(value);
        for (; rest >= more_follow; rest >>= digit_bits) {
            *bytes_ += static_cast<char>(rest | more_follow);
        }
        *bytes_ += static_cast<char>(rest);
    }
    void put(NamedEnum auto value) { put(static_cast<unsigned>(value)); }
    void put(Duration duration) { put(duration.count()); }
    void put(WallTime time) { put(time.time_since_epoch().count()); }
    void put(const std::string& text) {
        put(text.size());
        *bytes_ += text;
    }
    void put(const std::vector<std::string>& texts) {
        put(texts.size());
        for (const std::string& text : texts) put(text);
    }
    template <class Value>
    void put(const std::optional<Value>& value) {
        put(value.has_value());
        if (value) put(*value);
    }

    std::string* bytes_;
};

class Unpacker {
public:
    explicit Unpacker(std::string_view& bytes) : bytes_(&bytes) {}
    void operator()(std::string_view /*name*/, auto& value) { get(value); }

private:
    static void require(bool condition) {
        if (condition) return;
        throw Error{ErrorKind::protocol, "the broker's listing cannot be read",
                    "if rmgr was upgraded, run 'rmgr restart'"};
    }
    std::uint64_t number() {
        std::uint64_t value = 0;
        for (unsigned shift = 0;; shift += digit_bits) {
            require(!bytes_->empty() && shift < 64);
            const unsigned byte = static_cast<unsigned char>(bytes_->front());
            bytes_->remove_prefix(1);
            value |= std::uint64_t{byte & ~more_follow} << shift;
            if (byte < more_follow) return value;
        }
    }
    std::size_t length() {
        const std::uint64_t count = number();
        require(count <= bytes_->size());
        return count;
    }

    template <std::integral Integer>
    void get(Integer& value) {
        value = static_cast<Integer>(number());
    }
    template <NamedEnum Enum>
    void get(Enum& value) {
        const std::uint64_t index = number();
        require(index < names(value).size());
        value = static_cast<Enum>(index);
    }
    void get(Duration& duration) { duration = Duration{number()}; }
    void get(WallTime& time) { time = WallTime{WallTime::duration{number()}}; }
    void get(std::string& text) {
        const std::size_t size = length();
        text = bytes_->substr(0, size);
        bytes_->remove_prefix(size);
    }
    void get(std::vector<std::string>& texts) {
        texts.resize(length());
        for (std::string& text : texts) get(text);
    }
    template <class Value>
    void get(std::optional<Value>& value) {
        if (number() == 0) {
            value.reset();
            return;
        }
        get(value ? *value : value.emplace());
    }

    std::string_view* bytes_;
};

}  // namespace

void append_brief(std::string& bytes, const JobRecord& job) {
    Packer packer{bytes};
    brief_fields(job, packer);
}

void take_brief(std::string_view& bytes, JobRecord& job) {
    Unpacker unpacker{bytes};
    brief_fields(job, unpacker);
}

}  // namespace rmgr
