#include <fstream>
#include <iostream>
#include <rmgr.hpp>

int main(int count, char** arguments) {
    rmgr::Client client;
    const std::string line = arguments[count - 1];
    const auto id = client.submit({}, {"shell=" + line, "array=1-6", "max_running=1"});

    std::int64_t cursor = 0;
    while (const auto event = client.next_event(id, cursor)) {
        if (event->text("event") == "started") {
            std::cout << "task " << event->integer("task") << " started\n";
            if (event->integer("task") == 4) client.cancel(id, "4-6");
        }
        if (event->text("state") == "cancelled") {
            std::cout << "the job is " << event->text("state") << '\n';
            break;
        }
    }
    if (client.wait(id) || !client.wait(id, "1-3")) return 1;

    const rmgr::Value job = client.show(id);
    std::cout << job.integer("tasks.succeeded") << " succeeded, " << job.integer("tasks.cancelled")
              << " cancelled\n";
    for (const char* task : {"1", "2", "3"}) {
        std::cout << std::ifstream{client.show(id, task).text("output")}.rdbuf();
    }
    client.send(R"({"op": "show", "id": 99})");
    if (client.fd() < 0 || client.receive()->json("error.code") != R"("not_found")") return 1;
    if (client.receive(std::chrono::seconds{0})) return 1;

    for (const rmgr::Value& node : client.resources().elements("nodes")) {
        std::cout << node.integer("cpus_free") << " of " << node.integer("cpus")
                  << " CPUs are free\n";
    }
}
