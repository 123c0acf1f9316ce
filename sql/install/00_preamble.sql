-- complain if script is sourced in psql, rather than via CREATE EXTENSION
\echo Use "CREATE EXTENSION reconcile" to load this file. \quit

GRANT USAGE ON SCHEMA reconcile TO PUBLIC;
