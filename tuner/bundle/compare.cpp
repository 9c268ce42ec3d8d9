// usage: compare [--rounds=N] [--time-limit=SECONDS] [--values=FILE] ORIGINAL VERSION... [-- program arguments]
//
// Runs NAME.program, which lies beside this program, for each name in turn and over several rounds. It compares what
// each sampled launch wrote, and then prints the times. Exit status: 0 the same results, 1 others, 2 nothing was timed.
#ifndef __HIP_DEVICE_COMPILE__
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <fcntl.h>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace
{

struct Settings {
    std::string directory, values;
    int rounds = 5, seconds = 3600;
    std::vector<std::string> versions;
    std::vector<char *> arguments;
};

// One launch in one version, over all rounds.
struct Samples {
    std::string symbol, shape;
    long launches_like_it = 1;
    std::set<std::string> digests;
    std::vector<double> microseconds;
};

typedef std::map<long, Samples> Launches;

bool read_number(const char *word, const char *option, int &number)
{
    return !std::strncmp(word, option, std::strlen(option)) && (number = std::atoi(word + std::strlen(option))) > 0;
}

bool read_settings(char **words, Settings &settings)
{
    const char *slash = std::strrchr(words[0], '/');
    settings.directory = slash ? std::string(words[0], slash + 1 - words[0]) : "./";
    for (words++; *words && std::strcmp(*words, "--"); words++) {
        if (!std::strncmp(*words, "--values=", std::strlen("--values=")))
            settings.values = *words + std::strlen("--values=");
        else if (**words != '-')
            settings.versions.push_back(*words);
        else if (!read_number(*words, "--rounds=", settings.rounds) &&
                 !read_number(*words, "--time-limit=", settings.seconds))
            return false;
    }
    while (*words && *++words)
        settings.arguments.push_back(*words);
    return !settings.versions.empty();
}

void read_records(const std::string &path, Launches &launches)
{
    std::ifstream records(path);
    std::string kind, digest;
    long number;
    while (records >> kind >> number) {
        if (kind == "count") {
            long count = 1;
            records >> count;
            if (launches.count(number))
                launches[number].launches_like_it = count;
            continue;
        }
        Samples &samples = launches[number];
        double microseconds = 0;
        records >> samples.symbol >> samples.shape >> digest >> microseconds;
        samples.digests.insert(digest);
        samples.microseconds.push_back(microseconds);
    }
}

// `wanted` lists the launches to sample. If it is empty, the program picks them.
bool run(const Settings &settings, const std::string &version, const std::string &wanted, Launches &launches)
{
    std::string program = settings.directory + version + ".program";
    const std::string records = settings.directory + "records." + std::to_string(getpid());
    std::vector<char *> words(1, &program[0]);
    words.insert(words.end(), settings.arguments.begin(), settings.arguments.end());
    words.push_back(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        setenv("COPYLIFT_PROBE_OUTPUT", records.c_str(), 1);
        wanted.empty() ? unsetenv("COPYLIFT_PROBE_LAUNCHES") : setenv("COPYLIFT_PROBE_LAUNCHES", wanted.c_str(), 1);
        const int nothing = open("/dev/null", O_RDWR);
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
        alarm(settings.seconds);
        execv(program.c_str(), words.data());
        std::perror(program.c_str());
        _exit(127);
    }
    int status = -1;
    if (child > 0)
        waitpid(child, &status, 0);
    read_records(records, launches);
    unlink(records.c_str());
    if (status && WIFEXITED(status))
        std::fprintf(stderr, "compare: '%s' ended with status %d\n", version.c_str(), WEXITSTATUS(status));
    else if (status)
        std::fprintf(stderr, "compare: '%s' ended: %s\n", version.c_str(),
                     WTERMSIG(status) == SIGALRM ? "it passed the time limit" : strsignal(WTERMSIG(status)));
    return status == 0;
}

std::string readable(const std::string &symbol)
{
    char *text = symbol.compare(0, 2, "_Z") ? nullptr : abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
    const std::string name = text ? text : symbol;
    std::free(text);
    return name;
}

double median(const std::vector<double> &sorted)
{
    return sorted.empty() ? 0 : (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

// Float atomics and stored pointers make even the original differ from itself. The digest is 0 if a launch changed
// none of the memory that the probe knows, and then nothing was compared.
std::string judge(const Samples &original, const Samples &samples, int rounds)
{
    if (samples.microseconds.size() < static_cast<size_t>(rounds))
        return "missing";
    if (original.digests.size() > 1)
        return "unrepeatable";
    if (samples.digests != original.digests)
        return "differ";
    return original.digests.count("0") ? "unseen" : "same";
}

// Returns whether all versions agree.
bool print_launch(const Settings &settings, long number, const Samples &surveyed, std::vector<Launches> &all,
                  FILE *values)
{
    std::printf("\n%s <<<%s>>>, launch %ld, 1 of %ld like it\n  %-24s %12s %8s %9s  %s\n",
                readable(surveyed.symbol).c_str(), surveyed.shape.c_str(), number, surveyed.launches_like_it, "version",
                "microseconds", "spread", "speed-up", "results");
    Samples &original = all[0][number];
    original.digests.insert(surveyed.digests.begin(), surveyed.digests.end());
    bool agree = true;
    for (size_t i = 0; i < all.size(); i++) {
        const std::string results = judge(original, all[i][number], settings.rounds);
        const bool is_timed = results != "missing" && results != "differ";
        std::vector<double> &times = all[i][number].microseconds;
        std::sort(times.begin(), times.end());
        const double middle = is_timed ? median(times) : 0;
        if (middle > 0)
            std::printf("  %-24s %12.1f %7.1f%% %8.3fx  %s\n", settings.versions[i].c_str(), middle,
                        100 * (times.back() - times.front()) / middle, median(original.microseconds) / middle,
                        results.c_str());
        else
            std::printf("  %-24s %12s %8s %9s  %s\n", settings.versions[i].c_str(), "-", "-", "-", results.c_str());
        if (values)
            std::fprintf(values, "%ld\t%ld\t%s\t%s\t%s\t%s\t%.3f\t%.3f\t%.3f\n", number, surveyed.launches_like_it,
                         surveyed.symbol.c_str(), surveyed.shape.c_str(), settings.versions[i].c_str(), results.c_str(),
                         middle, is_timed ? times.front() : 0, is_timed ? times.back() : 0);
        agree &= is_timed;
    }
    return agree;
}

int fail(const char *message)
{
    std::fprintf(stderr, "compare: %s\n", message);
    return 2;
}

} // namespace

int main(int, char **words)
{
    Settings settings;
    if (!read_settings(words, settings))
        return fail("usage: compare [--rounds=N] [--time-limit=SECONDS] [--values=FILE] NAME... [-- arguments]");
    Launches survey;
    if (!run(settings, settings.versions[0], "", survey))
        return fail("the original must run to its end, and exit with 0");
    if (survey.empty())
        return fail("the program launched no kernel");
    std::string wanted;
    for (const auto &launch : survey)
        wanted += std::to_string(launch.first) + ",";
    // The order turns round each time, so that a GPU that warms up or slows down favours no version.
    const size_t count = settings.versions.size();
    std::vector<Launches> all(count);
    std::vector<bool> has_failed(count);
    for (int round = 0; round < settings.rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            const size_t i = round % 2 ? count - 1 - turn : turn;
            has_failed[i] = has_failed[i] || !run(settings, settings.versions[i], wanted, all[i]);
        }
    }
    FILE *values = settings.values.empty() ? nullptr : std::fopen(settings.values.c_str(), "w");
    if (!settings.values.empty() && !values)
        return fail("cannot write the values");
    std::printf("Times: the median of %d interleaved rounds, each the median of warmed repeats.\n"
                "The spread is the slowest round less the fastest.\n",
                settings.rounds);
    bool agree = true;
    for (const auto &launch : survey)
        agree &= print_launch(settings, launch.first, launch.second, all, values);
    return values && std::fclose(values) ? fail("cannot write the values") : !agree;
}
#endif
