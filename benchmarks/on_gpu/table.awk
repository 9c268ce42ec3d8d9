# Turns a run's results into the table of docs/performance.md. Exits with 1 if a program failed or gave other results.
BEGIN { FS = "\t"; column_count = split("default stages-2 stages-3 port tma pipeline", columns, " ") }

FILENAME ~ /machine/ { machine[FNR] = $0 }
FILENAME ~ /kinds/ { kernels[++kernel_count] = $1; kind[$1] = $2 }
FILENAME ~ /twins/ { twin[$1, $2] = $3; add_column($2) }
FILENAME ~ /cublas/ { split($0, words, " "); cublas[words[1]] = words[2] }
FILENAME ~ /cases/ { runs[$2]++; if ($3 == "ok") passes[$2]++; else failures = failures "\n- " $1 ", " $2 ": " $3 }
FILENAME ~ /times/ {
    add_column($6)
    time[$1, $6] += $8
    if ($7 != "same") {
        trouble[$1, $6] = $7
        failures = failures "\n- " $1 ", " $6 ": " $7
    }
}

function add_column(version,    i) {
    is_used[version] = 1
    for (i = 1; i <= column_count; i++)
        if (columns[i] == version)
            return
    if (version != "original")
        columns[++column_count] = version
}

function measured(kernel, version) {
    return (kernel, version) in twin ? twin[kernel, version] : version
}

function speed_up(kernel, version) {
    version = measured(kernel, version)
    if ((kernel, version) in trouble || !((kernel, version) in time) || !time[kernel, version])
        return 0
    return time[kernel, "original"] / time[kernel, version]
}

function cell(kernel, version) {
    if (measured(kernel, version) == "original")
        return "unchanged"
    if ((kernel, measured(kernel, version)) in trouble)
        return trouble[kernel, measured(kernel, version)]
    return speed_up(kernel, version) ? sprintf("%.2f", speed_up(kernel, version)) : ""
}

function print_row(kernel,    i, row, routine, gain, port) {
    row = "| " kernel " | " (time[kernel, "original"] ? sprintf("%.0f", time[kernel, "original"]) : "not timed")
    for (i = 1; i <= column_count; i++)
        if (columns[i] in is_used)
            row = row " | " cell(kernel, columns[i])
    routine = kernel
    sub(/_.*/, "", routine)
    print row " | " (routine in cublas ? sprintf("%.2f", time[kernel, "original"] / cublas[routine]) : "") " |"
    if (!(gain = speed_up(kernel, "default")))
        return
    logs[kind[kernel]] += log(gain)
    members[kind[kernel]]++
    port = speed_up(kernel, "port") > speed_up(kernel, "tma") ? speed_up(kernel, "port") : speed_up(kernel, "tma")
    if (gain < 0.98)
        slower = slower sprintf("%s`%s` (%.2f)", slower ? ", " : "", kernel, gain)
    if (gain < 0.97 * port)
        behind = behind sprintf("%s`%s` (%.2f of it)", behind ? ", " : "", kernel, gain / port)
}

function print_mean(group, target) {
    if (group in members)
        printf "| a geometric mean of %s on %s | %.2f, over %d |\n", target, group, exp(logs[group] / members[group]), members[group]
}

END {
    split(machine[1], card, ", ")
    print "Measured on an " card[1] ", with driver " card[2] " and nvcc " machine[2] ".\n"
    head = "| kernel | original, µs"
    rule = "|---|---"
    for (i = 1; i <= column_count; i++)
        if (columns[i] in is_used) {
            head = head " | " columns[i]
            rule = rule "|---"
        }
    if ("original" in is_used) {
        print head " | cuBLAS |\n" rule "|---|"
        for (k = 1; k <= kernel_count; k++)
            print_row(kernels[k])
        print "\n| target, with default options | result |\n|---|---|"
        print_mean("tensor-core kernels", "1.5")
        print_mean("other tile loops", "1.15")
        print "| no kernel below 0.98 | " (slower ? "missed: " slower : "met") " |"
        print "| within 3% of the faster port | " (behind ? "missed: " behind : "met") " |\n"
    }
    for (tool in runs)
        printf "Under compute-sanitizer's %s, %d of %d rewritten test programs passed.\n", tool, passes[tool], runs[tool]
    if (failures)
        print "\nFailures:\n" failures
    exit failures != ""
}
