// The state of the screen, and what each key does to it. It uses neither terminal nor broker.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/display.hpp"
#include "cmd/cli/top/scene.hpp"

namespace rmgr::cli::top {

// Says what the session must do after a key, besides drawing again.
struct Reaction {
    bool quit = false;
    bool reload = false;
    std::optional<JobKey> cancel;
};

class Viewer {
public:
    void resize(Screen screen, std::size_t height);
    void show(std::shared_ptr<const Scene> scene);
    // An outage is shown until it is reset. Meanwhile no job can be cancelled.
    void set_outage(std::optional<std::string> outage) {
        if (outage && !outage_) notice_.clear();
        outage_ = std::move(outage);
    }
    // A notice is shown until the next key.
    void notice(std::string text) { notice_ = std::move(text); }

    Reaction press(char key);
    [[nodiscard]] const Focus& focus() const { return focus_; }
    // Returns whether the scene matches the focus, or cannot do so because of an outage.
    [[nodiscard]] bool is_answered() const;
    // This also scrolls, to keep the cursor visible.
    Picture paint();

private:
    [[nodiscard]] bool has_list() const;
    [[nodiscard]] bool is_log() const;
    [[nodiscard]] const JobRecord* selected() const;
    void press_in_list(char key);
    void press_in_page(char key);
    void relocate_cursor();
    void point_at(std::size_t index);
    void open(Page page);
    void ask_to_cancel();
    void paint_list(Picture& picture, std::size_t room);
    void paint_page(Picture& picture, std::size_t room);
    void update_page();
    [[nodiscard]] Lines footer() const;

    Screen screen_;
    std::size_t height_ = 0;
    std::shared_ptr<const Scene> scene_;
    Focus focus_;
    Cursor array_cursor_;  // the position to return to from an array's tasks
    std::size_t first_row_ = 0;
    std::size_t page_step_ = 1;

    std::string title_;
    std::string text_;
    Lines lines_;
    std::size_t first_line_ = 0;
    bool following_ = false;  // whether the page stays at the end of a log

    std::optional<JobKey> to_cancel_;
    std::string question_;
    std::optional<std::string> outage_;
    std::string notice_;
};

}  // namespace rmgr::cli::top
