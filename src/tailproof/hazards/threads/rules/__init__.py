"""The rules of the hazard `threads`, as `threads.md` states them.

`observer` follows the threads' requests, and `calls` lists their calls for a report. `rotating`, `sink` and
`mirror` each follow the files of their profile. The first two do so as under the hazard `peers`.
"""
