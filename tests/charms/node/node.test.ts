// One test file for all the suites, since Jest loads and warms up the charms anew for each file.
import './suites/editions.js';
