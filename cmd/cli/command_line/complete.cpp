#include "cmd/cli/command_line/complete.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "cmd/cli/command_line/catalogue.hpp"
#include "cmd/cli/command_line/dispatch.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"
#include "cmd/client/nested.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t most_jobs_offered = 100;
// A busy broker must not hang the prompt.
constexpr auto longest_wait = std::chrono::seconds{2};

std::string candidate(std::string_view word, std::string_view description) {
    return fmt::format("{}\t{}\n", word, printable(description));
}

std::string subcommands() {
    std::string answer = "words\n";
    for (const CommandEntry& entry : all_commands()) answer += candidate(entry.name, entry.summary);
    return answer;
}

std::string option_names(const std::vector<Option>& options) {
    std::string answer = "words\n";
    for (const Option& option : options) {
        answer += candidate(fmt::format("--{}", option.name), option.help);
    }
    return answer;
}

std::string jobs(const std::optional<std::string>& instance, bool only_unfinished) {
    message::List request{.newest_first = true, .limit = most_jobs_offered};
    if (only_unfinished) request.select.ended = false;
    std::string answer = "words\n";
    try {
        Client client{find_instance(instance), Client::Start::never};
        for (const JobRecord& job : client.call(request, Clock::now() + longest_wait).jobs) {
            answer += candidate(std::to_string(job.id.value_or(0)),
                                fmt::format("{} ({})", job.name, name_of(job.state)));
        }
    } catch (const Error&) {
        // With no broker there are no jobs to offer, and a prompt is no place for a message.
    }
    return answer;
}

// Follows a line that is not finished, which `parse_arguments` would refuse.
class PartialLine {
public:
    explicit PartialLine(Command command)
        : command_(std::move(command)), options_(options_of(command_)) {}

    void read(const std::string& word) {
        if (awaited_ != nullptr) {
            take_value(word);
        } else if (!is_option(word)) {
            ++operand_count_;
            options_ended_ = options_ended_ || command_.offer == Offer::program;
        } else if (word == "--") {
            options_ended_ = true;
        } else if (word.starts_with("--")) {
            const std::size_t equals = word.find('=');
            awaited_ = taking_value(word.substr(2, equals - 2), &Option::name);
            if (awaited_ != nullptr && equals != std::string::npos) {
                take_value(word.substr(equals + 1));
            }
        } else {
            // In a cluster, the first letter that takes a value takes the rest of the word.
            const auto letter = std::find_if(word.begin() + 1, word.end(), [&](char each) {
                return taking_value(each, &Option::letter) != nullptr;
            });
            if (letter == word.end() - 1) awaited_ = taking_value(*letter, &Option::letter);
        }
    }

    [[nodiscard]] std::string answer(const std::string& word) const {
        if (awaited_ != nullptr) return values(awaited_->offer, awaited_->choices, 1);
        if (options_ended_ || !word.starts_with('-')) {
            if (command_.operands.empty()) return option_names(options_);
            const bool takes_one =
                command_.offer == Offer::choices || command_.offer == Offer::subcommand;
            if (takes_one && operand_count_ > 0) return "words\n";
            return values(command_.offer, command_.choices, operand_count_ + 1);
        }
        const std::size_t equals = word.find('=');
        if (!word.starts_with("--") || equals == std::string::npos) return option_names(options_);
        const Option* option = taking_value(word.substr(2, equals - 2), &Option::name);
        return option != nullptr ? values(option->offer, option->choices, 1) : "words\n";
    }

private:
    [[nodiscard]] bool is_option(const std::string& word) const {
        return !options_ended_ && word.size() > 1 && word.starts_with('-');
    }

    [[nodiscard]] const Option* taking_value(const auto& key, auto member) const {
        const auto found = std::ranges::find_if(options_, [&](const Option& option) {
            return option.*member == key && !option.value.empty();
        });
        return found == options_.end() ? nullptr : &*found;
    }

    void take_value(const std::string& value) {
        if (awaited_->name == "instance") instance_ = value;
        awaited_ = nullptr;
    }

    [[nodiscard]] std::string values(Offer offer, const std::vector<std::string_view>& choices,
                                     std::size_t program_words) const {
        switch (offer) {
            case Offer::file: return "files\n";
            case Offer::directory: return "directories\n";
            case Offer::program: return fmt::format("program {}\n", program_words);
            case Offer::any_job: return jobs(instance_, false);
            case Offer::unfinished_job: return jobs(instance_, true);
            case Offer::subcommand: return subcommands();
            case Offer::choices:
            case Offer::nothing: break;
        }
        std::string answer = "words\n";
        for (const std::string_view choice : choices) answer += candidate(choice, "");
        return answer;
    }

    Command command_;
    std::vector<Option> options_;
    const Option* awaited_ = nullptr;  // the next word is its value
    std::size_t operand_count_ = 0;
    bool options_ended_ = false;
    std::optional<std::string> instance_;
};

std::string complete(std::span<const std::string> before, const std::string& word) {
    const std::size_t position = leading_options(before);
    if (position == before.size()) {
        if (word.starts_with("--instance=")) return "directories\n";
        if (!word.starts_with('-')) return subcommands();
        return option_names(options_of({})) + candidate("--version", "Print the version");
    }
    if (before[position] == "--instance") return "directories\n";
    const CommandEntry* entry = find_command(before[position]);
    if (entry == nullptr) return "foreign\n";

    PartialLine line{entry->define()};
    for (std::size_t index = 0; index < before.size(); ++index) {
        if (index != position) line.read(before[index]);
    }
    return line.answer(word);
}

}  // namespace

int complete_main(std::span<const std::string> words) {
    print(words.empty() ? subcommands() : complete(words.first(words.size() - 1), words.back()));
    return exit_done;
}

}  // namespace rmgr::cli
