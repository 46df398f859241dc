// Tells mistyped placeholders from the braces of other programs and languages. A wrong guess either
// refuses a job, which doubled braces then fix, or leaves the text as it was written.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/shell/shell_syntax.hpp"

namespace rmgr {

struct Braced {
    std::size_t start = 0;  // of its first brace
    std::size_t end = 0;    // after its last
    std::string_view name;  // what lies between
    Quoting quoting = Quoting::bare;
};

// Follows the words of one command from left to right, to know which programs it runs.
class ForeignBraces {
public:
    void start_word(std::string_view text, bool is_line);
    void end_word() { read_up_to(text_.size()); }

    // Whether another program probably reads these braces. `is_near` says that the name resembles
    // one of the job's.
    bool owns(const Braced& braced, bool is_near);
    // Whether `{}` stands where the name of a file would.
    [[nodiscard]] bool is_file_name(const Braced& braced, bool in_array) const;
    bool runs_parallel();

private:
    void read_up_to(std::size_t end);

    std::string_view text_;
    bool is_line_ = false;
    std::size_t read_ = 0;
    std::size_t format_from_ = std::string_view::npos;  // where Python's format strings begin
    bool has_find_ = false;
    bool has_named_placeholders_ = false;  // as after `xargs -I{name}`
    bool has_placeholders_ = false;        // a program with placeholders of its own, such as xargs
    bool has_patterns_ = false;            // one with regular expressions
    bool has_jq_ = false;
};

// Whether a brace after this text opens the body of a function, or the key of a Perl hash.
bool opens_body_or_key(std::string_view before);
// Whether `name` is the inside of a form such as `{%}`, `{2.}` or `{+/}`.
bool is_form_of_parallel(std::string_view name);
// A name that `is_near` one of the job's may have more kinds of characters.
bool looks_like_name(std::string_view name, bool is_near);

}  // namespace rmgr
