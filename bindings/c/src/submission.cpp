#include "submission.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <vector>

namespace librmgr {
namespace {

constexpr std::size_t most_jobs_in_request = 10'000;
// With the environment, this stays under the least that an instance may be set to accept.
constexpr std::size_t most_bytes_of_jobs = std::size_t{512} * 1024;

// umask() can only read it by changing it, under the feet of other threads.
int own_umask() {
    std::ifstream status{"/proc/self/status"};
    constexpr std::string_view label = "Umask:";
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(label)) return std::stoi(line.substr(label.size()), nullptr, 8);
    }
    return 022;
}

void add_options(std::string& out, Words options) {
    std::map<std::string, std::vector<std::string_view>> values;
    std::set<std::string> bare;
    for (; options != nullptr && *options != nullptr; ++options) {
        const std::string_view option = *options;
        const std::size_t equals = option.find('=');
        std::string key{option.substr(0, equals)};
        if (key.starts_with('-')) {
            throw Failure{"usage", "the option '" + key + "' starts with a dash",
                          R"(write the long name alone, like "mem=1G" or "hold")"};
        }
        std::ranges::replace(key, '-', '_');
        if (equals == std::string_view::npos) {
            bare.insert(std::move(key));
        } else {
            values[key].push_back(option.substr(equals + 1));
        }
    }
    // Only the broker knows which are flags, and it refuses `true` for the others.
    for (const std::string& key : bare) {
        values.erase(key);
        out += Json(key).dump(-1, ' ', false, Json::error_handler_t::replace) + ":true,";
    }
    for (const auto& [key, texts] : values) {
        texts.size() == 1 ? add_text(out, key, texts.front()) : add_list(out, key, texts);
    }
}

void add_job(std::string& out, const Jobs& jobs, std::size_t index,
             std::vector<std::string_view>& words) {
    words.clear();
    for (Words word = jobs.commands != nullptr ? jobs.commands[index] : nullptr;
         word != nullptr && *word != nullptr; ++word) {
        words.emplace_back(*word);
    }
    out += '{';
    if (!words.empty()) add_list(out, "command", words);
    if (jobs.options != nullptr) add_options(out, jobs.options[index]);
    close_with(out, '}');
    out += ',';
}

// All of a request but its idempotency key and jobs.
std::string opening(const Instance& instance, Words defaults) {
    std::string out = R"({"op":"submit","umask":)" + std::to_string(own_umask()) + ',';
    if (const auto job = instance.enclosing_job()) {
        out += R"("submitted_by":)" + std::to_string(*job) + ',';
    }
    add_text(out, "cwd", current_directory());
    const std::vector<std::string> environment = own_environment();
    add_list(out, "environment",
             std::vector<std::string_view>(environment.begin(), environment.end()));
    out += R"("defaults":{)";
    add_options(out, defaults);
    close_with(out, '}');
    return out += ',';
}

Failure refusal_of(const Json& error, std::size_t first, const Jobs& jobs) {
    Failure failure = failure_from(error);
    if (jobs.ids.size() == 1) return failure;
    const std::size_t index = first + error.at("index").get<std::size_t>();
    return {failure.code, "jobs[" + std::to_string(index) + "]: " + failure.what(), failure.hint};
}

}  // namespace

void submit(Channel& channel, const Instance& instance, const Jobs& jobs) {
    const std::string start = opening(instance, jobs.defaults);
    std::optional<Failure> refusal;
    std::vector<std::string_view> words;
    for (std::size_t next = 0; next < jobs.ids.size();) {
        const std::size_t first = next;
        std::string request = start;
        add_text(request, "idempotency_key", new_idempotency_key());
        request += R"("jobs":[)";
        while (next < std::min(jobs.ids.size(), first + most_jobs_in_request) &&
               request.size() < start.size() + most_bytes_of_jobs) {
            add_job(request, jobs, next++, words);
        }
        close_with(request, ']');
        const Json result = channel.call(request += '}');
        const Json& ids = result.at("ids");
        for (std::size_t index = first; index < next; ++index) {
            const Json& id = ids.at(index - first);
            if (!id.is_null()) jobs.ids[index] = id;
        }
        if (const Json& errors = result.at("errors"); !refusal && !errors.empty()) {
            refusal = refusal_of(errors.front(), first, jobs);
        }
    }
    if (refusal) throw Failure{*refusal};
}

// Tokens rise with time, which keeps the broker's index of them cheap.
std::string new_idempotency_key() {
    std::random_device random;
    std::string key = std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
    for (int part = 0; part < 2; ++part) (key += '-') += std::to_string(random());
    return key;
}

}  // namespace librmgr
