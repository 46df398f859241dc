# clustermq has no backend for HTCondor's commands. This is one:
#   source("htcondor.R", chdir = TRUE)
#   clustermq::Q(f, x = 1:100, workers = htcondor_workers(4, cores = 2))

HTCondor <- R6::R6Class("HTCondor",
    inherit = clustermq:::QSys,
    cloneable = FALSE,
    public = list(
        initialize = function(addr, n_jobs, master, ..., template) {
            super$initialize(addr = addr, master = master, template = template)
            values <- private$fill_options(n_jobs = n_jobs, r = file.path(R.home("bin"), "R"), ...)
            file <- clustermq:::fill_template(private$template, values)
            said <- system2("condor_submit", c("-terse", "-"), input = file, stdout = TRUE)
            if (!is.null(attr(said, "status"))) stop("condor_submit refused the template")
            private$cluster <- sub("[.].*", "", said[1])
            private$master$add_pending_workers(n_jobs)
        },
        # Workers that are still queued would start with nobody to call.
        cleanup = function(success, timeout) {
            system2("condor_rm", private$cluster, stdout = FALSE, stderr = FALSE)
            TRUE
        }
    ),
    private = list(cluster = NULL)
)

# The other arguments fill the template: cores, memory (in MiB) and log_file.
htcondor_workers <- local({
    own_template <- normalizePath("htcondor.tmpl")
    function(n_jobs, ..., template = own_template, reuse = FALSE) {
        pool <- clustermq:::Pool$new(reuse = reuse)
        pool$add(HTCondor, n_jobs, ..., template = template)
        pool
    }
})
