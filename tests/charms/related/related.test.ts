// One test file for all the suites, since Jest loads and warms up the charms anew for each file.
import './suites/founding.js';
import './suites/providers.js';
import './suites/python-control-plane.js';
import './suites/reaching.js';
import './suites/templates.js';
