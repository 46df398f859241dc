#include "cmd/compat/htcondor/submit_file/statements.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/rows/text_file.hpp"
#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::compat::htcondor {
namespace {

constexpr int most_includes = 100;

class Lines {
public:
    explicit Lines(const Script& script) : script_(&script), rest_(script.text) {}

    [[nodiscard]] bool at_end() const { return rest_.empty(); }
    [[nodiscard]] std::size_t number() const { return number_; }
    [[nodiscard]] std::string next_place() const { return script_->place(number_ + 1); }
    std::string_view take() {
        ++number_;
        std::string_view line = take_line(rest_);
        return trim(line.substr(0, line.find_last_not_of("\r\n") + 1));
    }
    // Joins lines that end in a backslash, and skips comments.
    std::string take_statement() {
        std::string whole;
        while (!at_end()) {
            const std::string_view line = take();
            if (line.starts_with('#') && whole.empty()) break;
            if (line.starts_with('#')) continue;
            whole += line;
            if (!whole.ends_with('\\')) break;
            whole.pop_back();
        }
        return whole;
    }

private:
    const Script* script_;
    std::string_view rest_;
    std::size_t number_ = 0;
};

struct Statement {
    explicit Statement(std::string_view line)
        : word(line.substr(0, line.find_first_of(" \t=:@("))),
          rest(trim(line.substr(word.size()))) {}

    std::string_view word;
    std::string_view rest;

    [[nodiscard]] bool defines() const {
        return (rest.starts_with('=') || rest.starts_with("@=")) &&
               is_key(word.substr(word.starts_with('+') ? 1 : 0));
    }
    [[nodiscard]] bool is(std::string_view keyword) const {
        return !defines() && lower_case(word) == keyword;
    }
};

class Reader {
public:
    Reader(const Additions& additions, Macros& macros, const std::function<void()>& visit)
        : additions_(&additions), macros_(&macros), visit_(&visit) {}

    void read(const Script& script) {
        const std::size_t outer = branches_.size();
        for (Lines lines{script}; !lines.at_end();) {
            const std::string place = lines.next_place();
            const std::string line = lines.take_statement();
            if (!line.empty()) follow(Statement{line}, lines, place);
        }
        if (branches_.size() != outer)
            throw Error{ErrorKind::usage, script.name + ": an if has no endif"};
    }
    void read_options(const Words& statements) {
        for (const std::string& statement : statements) read({"the command line", statement});
    }
    [[nodiscard]] bool has_queued() const { return has_queued_; }

private:
    enum class Branch : std::uint8_t { taken, sought, passed };

    [[nodiscard]] bool is_live() const {
        return branches_.empty() || branches_.back() == Branch::taken;
    }

    bool holds(std::string_view condition) {
        const std::string text = macros_->expand(condition);
        const std::size_t start = std::min(text.find_first_not_of("! \t"), text.size());
        const bool wanted = std::ranges::count(text.substr(0, start), '!') % 2 == 0;
        const Statement test{std::string_view{text}.substr(start)};
        if (test.is("defined") && !is_key(test.rest)) return test.rest.empty() != wanted;
        if (test.is("defined"))
            return macros_->expand(fmt::format("$({})", test.rest)).empty() != wanted;
        // rmgr behaves like the newest version.
        if (test.is("version"))
            return (test.rest.starts_with('>') || test.rest.starts_with("!=")) == wanted;
        if (start == text.size() || test.is("no") || test.is("yes"))
            return test.is("yes") == wanted;
        const Value value = macros_->evaluate(text);
        if (value.index() != 1 && value.index() != 2)
            throw Error{ErrorKind::usage, in_quotes(text) + " is neither true nor false"};
        return value != Value{false} && value != Value{0.0};
    }

    void branch(const Statement& statement) {
        if (statement.is("if")) branches_.push_back(is_live() ? Branch::sought : Branch::passed);
        if (branches_.empty())
            throw Error{ErrorKind::usage, fmt::format("this {} has no if", statement.word)};
        if (statement.is("endif")) {
            branches_.pop_back();
        } else if (branches_.back() != Branch::sought) {
            branches_.back() = Branch::passed;
        } else if (statement.is("else") || holds(statement.rest)) {
            branches_.back() = Branch::taken;
        }
    }

    // Returns the following lines, up to one that starts with `end`.
    static std::string block(Lines& lines, std::string_view end) {
        std::string text;
        while (!lines.at_end()) {
            const std::string_view line = lines.take();
            if (line.starts_with(end)) return text;
            if (!line.starts_with('#')) (text += line) += '\n';
        }
        throw Error{ErrorKind::usage,
                    fmt::format("the closing line with {} is missing", in_quotes(end))};
    }

    std::optional<Script> included(std::string_view rest) {
        const std::string manner = lower_case(trim(rest.substr(0, rest.find(':'))));
        const std::string path = macros_->expand(trim(rest.substr(rest.find(':') + 1)));
        if ((!manner.empty() && manner != "ifexist") || path.ends_with('|'))
            throw Error{ErrorKind::usage, "only a file can be included",
                        "write the command's output to a file, and use include : FILE"};
        if (++includes_ > most_includes)
            throw Error{ErrorKind::usage, "too many files are included",
                        "check whether a file includes itself"};
        if (manner == "ifexist" && !path_exists(path)) return std::nullopt;
        return Script::read(path);
    }

    void queue(const Queue& queue) {
        has_queued_ = true;
        if (queue.count * std::ssize(queue.items) > most_jobs - jobs_) {
            throw Error{ErrorKind::usage,
                        fmt::format("the file would make more than {} jobs", most_jobs),
                        "submit it in parts, or use 'rmgr submit --array'"};
        }
        for (const Queue::Item& item : queue.items) {
            for (std::size_t index = 0; index < queue.names.size(); ++index)
                macros_->set_data(queue.names[index], item.values.at(index));
            for (const char* name : {"ItemIndex", "Row"})
                macros_->set_data(name, std::to_string(item.index));
            for (std::int64_t step = 0; step < queue.count; ++step, ++jobs_) {
                macros_->set_data("Step", std::to_string(step));
                for (const char* name : {"Process", "ProcId"})
                    macros_->set_data(name, std::to_string(jobs_));
                (*visit_)();
            }
        }
    }

    void follow(const Statement& statement, Lines& lines, const std::string& place) {
        std::string text{statement.rest};
        with_place(place, [&] {
            if (statement.defines())
                text = text.starts_with('=')
                           ? trim(statement.rest.substr(1))
                           : trim(block(lines, fmt::format("@{}", trim(statement.rest.substr(2)))));
            if (statement.is("queue") &&
                std::ranges::count(text, '(') > std::ranges::count(text, ')'))
                text += '\n' + block(lines, ")") + ')';
        });
        if (statement.is("if") || statement.is("elif") || statement.is("else") ||
            statement.is("endif")) {
            with_place(place, [&] { branch(statement); });
        } else if (!is_live() || statement.is("warning")) {
            return;
        } else if (statement.defines()) {
            with_place(place, [&] { macros_->define(statement.word, text, place); });
        } else if (statement.is("queue")) {
            if (!std::exchange(has_appended_, true)) read_options(additions_->before_queue);
            queue(with_place(place, [&] { return parse_queue(macros_->expand(text), *macros_); }));
        } else if (statement.is("include")) {
            if (const auto file = with_place(place, [&] { return included(text); })) read(*file);
        } else if (statement.is("error")) {
            throw Error{
                ErrorKind::usage,
                fmt::format("{}: {}", place,
                            printable(trim(macros_->expand(text.substr(text.find(':') + 1)))))};
        } else {
            throw Error{ErrorKind::usage,
                        fmt::format("{}: {} is not a statement of a submit file", place,
                                    in_quotes(fmt::format("{} {}", statement.word, text))),
                        "write KEY = VALUE, or queue"};
        }
    }

    const Additions* additions_;
    Macros* macros_;
    const std::function<void()>* visit_;
    std::vector<Branch> branches_;
    std::int64_t jobs_ = 0;
    int includes_ = 0;
    bool has_appended_ = false;
    bool has_queued_ = false;
};

}  // namespace

void for_each_job(const Script& script, const Additions& additions, Macros& macros,
                  const std::function<void()>& visit) {
    Reader reader{additions, macros, visit};
    reader.read_options(additions.before);
    reader.read(script);
    if (additions.queue && reader.has_queued())
        throw Error{ErrorKind::usage,
                    "-queue conflicts with the queue statement of " + script.name};
    if (additions.queue) reader.read_options({"queue " + *additions.queue});
    if (!reader.has_queued())
        throw Error{ErrorKind::usage, script.name + ": no queue statement",
                    "end the file with the line 'queue'"};
}

std::optional<std::size_t> first_directive(std::string_view text) {
    if (text.starts_with("#!"))
        return join(interpreter_of(text), " ").ends_with("condor_submit")
                   ? std::optional<std::size_t>{1}
                   : std::nullopt;
    const Script script{"", std::string{text}};
    bool has_program = false;
    for (Lines lines{script}; !lines.at_end();) {
        const Statement statement{lines.take()};
        has_program =
            has_program || (statement.defines() && lower_case(statement.word) == "executable");
        if (has_program && statement.is("queue")) return lines.number();
    }
    return std::nullopt;
}

}  // namespace rmgr::compat::htcondor
