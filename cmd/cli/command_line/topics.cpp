#include "cmd/cli/command_line/topics.hpp"

#include <array>

namespace rmgr::cli {
namespace {

constexpr std::string_view ids_text = R"(
'rmgr submit' prints the id of the new job. Commands that show or change jobs take one or more ids:

  12          job 12, with all its tasks if it is an array
  12.3        task 3 of array 12
  12.3-9      tasks 3 to 9
  12.1,4-6    tasks 1, 4, 5 and 6

Most of them also take filters. A job must match every filter that you give:

  --name 'align-*'        the name, where * and ? are wildcards
  --state pending,held    held, pending, running, paused, succeeded, failed,
                          cancelled or skipped
  --user ada              the owner
  --queue short           the queue
  --where rate=0.1        a task's value from --table or --grid; needs an id
  --all                   every job to which the command applies

An unknown id is an error. A filter that matches nothing is not, except in 'rmgr wait --name'.
)";

constexpr std::string_view units_text = R"(
A size, as in --mem, has a unit. All units are powers of 1024:

  512M  1.5G  4gb  4GiB  2T

A duration, as in --time, has units or the form HOURS:MINUTES:SECONDS. A bare number and 10:00 are
refused, because they are ambiguous. '--time none' means no time limit.

  90s  10m  2h30m  3d  1:30:00

A time, as in --begin, is local time unless it has a date and a zone:

  10m                      ten minutes from now
  18:00  6pm               the next time that the clock shows this
  'tomorrow 08:00'         a day and a time of day; also 'sat 6am' or monday
  2026-01-31T14:00         a date, with or without a time of day
  2026-01-31T14:00+01:00   the same with a zone

With --since, a duration such as 30d counts back from now.
)";

constexpr std::string_view placeholders_text = R"(
An array is one job with many tasks. In its command, placeholders stand for each task's values:

  --array 1-100         {task}      the task's number; {task:3} gives 007
  --each files.txt      {}          one line of the file
  --table samples.csv   {sample}    the row's value in the column 'sample'
  --grid rate=1,2       {rate}      one of the values

The parts of a path are written as in GNU parallel. They also work on a column, as in {reads/.}.
For the line data/a.tar.gz:

  {.}     data/a.tar    without the last extension
  {/}     a.tar.gz      the file name
  {//}    data          the folder
  {/.}    a.tar         the file name without the last extension
  {#}     1             the task's position in the array

If the command of --each has no {}, the line becomes its last argument. A value always stays one
word, even in a line for --shell or sh -c, so do not put quotes around a placeholder. To keep a
placeholder's text as it is, double the braces: {{task}} gives {task}.

Placeholders also work in --output, --error, --input, --send and --fetch. The name of any job's log
may have these too:

  {id}  {name}    the job's id and name
  {node}          its first node
  {restarts}      the number of earlier attempts

'rmgr submit --dry-run' prints each task's command, and queues nothing.
)";

constexpr std::string_view directives_text = R"(
A script can hold options of 'rmgr submit' in #RM lines, before its first command:

  #!/bin/sh
  #RM --cpus 4 --mem 8G
  #RM --name 'first pass' -o ~/logs/{id}.log
  ./align "$@"

rmgr reads them only if the script is the command itself: write 'rmgr submit ./job.sh', and not
'rmgr submit sh job.sh'. Options on the command line override them. Quotes work as in a shell, and
a leading ~/ is expanded, but variables are not.

'rmgr submit' also takes scripts with #SBATCH or #$ lines, and HTCondor's submit files.
)";

constexpr std::string_view environment_text = R"(
rmgr reads these variables:

  RM_HOME     the folder of an instance's config.toml, socket and state;
              --instance overrides it, and jobs do not inherit it
  RM_URI      the socket of the instance to use; it is set inside a job
  NO_COLOR    turns colour off

Without RM_HOME and RM_URI, your personal instance is kept in the XDG directories.

A job gets the environment of the command that submitted it, and these variables:

  RM_JOB_ID               the job's id
  RM_TASK_ID              the task's number, which is 1 outside an array
  RM_ATTEMPT              1 in the first run, 2 in the first retry
  RM_CPUS                 the number of CPUs that it was given
  RM_MEMORY_BYTES         its memory limit, or 0 if it has none
  RM_NODE, RM_NODES       the node that it runs on, and all its nodes
  CUDA_VISIBLE_DEVICES    its GPUs, which RM_GPUS also lists

OMP_NUM_THREADS and the thread counts of other common libraries are set to match the job's CPUs,
unless you have set them yourself.
)";

constexpr std::string_view exit_codes_text = R"(
Commands exit with one of these codes:

  0      success
  1      the request was refused, or a job that was waited for did not succeed
  2      the command line is wrong
  3      no broker could be reached
  124    the time given with --timeout has passed

'rmgr run' exits with the job's own code, or with 128+N if signal N ended the job. It exits with
125 if rmgr itself fails.
)";

}  // namespace

std::span<const HelpTopic> help_topics() {
    static constexpr auto topics = std::to_array<HelpTopic>({
        {"ids", "Job ids and filters", ids_text},
        {"units", "Sizes, durations and times", units_text},
        {"placeholders", "Arrays and placeholders", placeholders_text},
        {"directives", "Options in scripts", directives_text},
        {"variables", "Environment", environment_text},
        {"exit-codes", "Exit status", exit_codes_text},
    });
    return topics;
}

}  // namespace rmgr::cli
