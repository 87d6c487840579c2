"""Plays scenarios. The engine names no profile, no hazard and no driver.

driver        what the engine needs in order to start a writer, send it requests and stop it
simulation    owns the files, the clock, the writers and the gate, which decides the fate of each file call
waiting       measures one wait, to tell a slow writer from one that hangs
turns         runs several writers one at a time
run, player   play the steps of one scenario: the profile's, and those of each hazard
schedule      the queue of everything that is yet to be played
sweep         plans scenarios from what earlier ones did: `fault_sweep`, `real_kills` and `long_runs`
fault_points  names the file calls of a run, so that a sweep can aim a fault at each
shrink        makes a failing scenario short
"""
